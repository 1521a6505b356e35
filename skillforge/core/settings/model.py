"""Settings for the model and what it may spend."""

from skillforge.core.settings.setting import Setting

SETTINGS = (
    Setting("model.base_url", "", "An OpenAI-compatible endpoint."),
    Setting("model.name", "", "The model's name at that endpoint, or for the `claude` or `codex` preset."),
    Setting("model.api_key_env", "", "The name of the environment variable that holds the key."),
    Setting(
        "model.command",
        "",
        "A command that reads a prompt and prints the answer. `claude` or `codex` alone is a preset.",
    ),
    Setting("model.timeout", 300.0, "The most seconds that one call may take.", minimum=0.1),
    Setting(
        "model.context_tokens",
        0,
        "How many tokens the model holds. 0 means 4,096 on Ollama's port and 32,000 elsewhere.",
    ),
    Setting(
        "model.answer_tokens",
        4000,
        "The longest answer, reasoning included. Never over a quarter of the context or the daily cap.",
        minimum=1,
    ),
    Setting("model.input_price", 0.0, "The price of a million tokens read, in any currency."),
    Setting("model.output_price", 0.0, "The price of a million tokens written, in the same currency."),
    Setting("budget.daily_tokens", 200_000, "The most tokens that one agent may use in a day."),
    Setting("budget.daily_cost", 0.0, "The most money that one agent may spend in a day. 0 sets no cap."),
)
