import pytest

from skillforge.core.redact import find_secrets, redact

RANDOM = "q7Zr4Kp2Vx9Lm3Tn8Wb5Yc6Hd1Jf0GsAeUiO"


@pytest.mark.parametrize(
    ("form", "secret"),
    [
        ("key {}.", f"sk-proj-{RANDOM}"),
        ("密钥是{}。", f"sk-{RANDOM}"),
        ("{}", f"ghp_{RANDOM}"),
        ("id={}", "AKIA" + RANDOM.upper()[:16]),
        ("git clone https://me:{}@example.com/x", "hunter22"),
        ("Authorization: Bearer {}", RANDOM),
        ("export DB_PASSWORD={}", "Tr0ub4dor&3"),
        ('{{\\"api_key\\": \\"{}\\"}}', RANDOM),
        ("my password is {}.", "hunter2hunter2"),
        ("{}END", f"-----BEGIN RSA PRIVATE KEY-----\n{RANDOM}\n{RANDOM}\n-----"),
    ],
)
def test_secrets_are_masked_once(form, secret):
    masked = redact(form.format(secret))
    assert secret not in masked
    assert RANDOM not in masked
    assert (redact(masked), find_secrets(masked)) == (masked, [])


@pytest.mark.parametrize(
    "text",
    [
        "Do not print the .env file in chat.",
        "export API_KEY=$OPENAI_API_KEY",
        "api_key: your-key-123456",
        "token = os.environ['TOKEN_2']",
        "password=hash_sha256(value)",
        "max_tokens: 16000000",
        "use the task-runner-for-all-2024-projects",
        "postgres://user:password@localhost/db",
        "ghp_" + "x" * 36,
        "commit 4b825dc642cb6eb9a060e54bf8d69288fbee4904",
    ],
)
def test_talk_about_secrets_is_left_alone(text):
    assert redact(text) == text
