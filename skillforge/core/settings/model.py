"""Settings for the model and what it may spend."""

from skillforge.core.settings.setting import Setting

SETTINGS = (
    Setting("model.base_url", "", "An OpenAI-compatible endpoint."),
    Setting("model.name", "", "The model's name at that endpoint."),
    Setting("model.api_key_env", "", "The name of the environment variable that holds the key."),
    Setting("model.command", "", "A command that reads a prompt and prints the answer."),
)
