import pytest
import tiktoken

from skillforge.model.tokens import estimate_tokens, exact_tokens, openai_encoding
from tests.support.model import ScriptedModel


@pytest.mark.parametrize(
    ("text", "tokens"),
    [("", 0), ("Run the tests first.", 5), ('{"id":"9f3a07"}', 14), ("金额单位", 8), ("a\n    b", 4)],
)
def test_the_estimate_counts_what_tokenizers_split(text, tokens):
    assert estimate_tokens(text) == tokens


def test_exact_counts_take_special_tokens_and_long_runs_as_text():
    ranks = {bytes([byte]): byte for byte in range(256)}
    encoding = tiktoken.Encoding("bytes", pat_str=".", mergeable_ranks=ranks, special_tokens={"<|end|>": 256})
    assert exact_tokens(encoding, "<|end|>" + "a" * 25_000) == 25_007


def test_without_its_download_tiktoken_gives_way_to_the_estimate(monkeypatch, tmp_path):
    with ScriptedModel() as proxy_that_refuses:
        monkeypatch.setenv("HTTPS_PROXY", proxy_that_refuses.address)
        monkeypatch.setenv("TIKTOKEN_CACHE_DIR", str(tmp_path))
        assert openai_encoding("gpt-5") is None
        assert openai_encoding("a-model-from-next-year") is None
