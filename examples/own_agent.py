"""A chat agent that learns. Each line of standard input is a message; at the end, it reflects.

It talks to the endpoint in skillforge's own model settings. Any client that gives chat messages will do.
"""

import os
import sys
import uuid

from openai import OpenAI

from skillforge import Library

library = Library()
key = os.environ.get(library.config_get("model.api_key_env"), "none")
client = OpenAI(base_url=library.config_get("model.base_url"), api_key=key)
conversation = uuid.uuid4().hex

# Memory and notes for this project, and an index of the skills.
messages = [{"role": "system", "content": f"You are a helpful assistant.\n\n{library.context()}"}]

for line in filter(str.strip, sys.stdin):
    for skill in library.search(line)[:1]:
        messages.append({"role": "system", "content": library.read(skill.name)})
    messages.append({"role": "user", "content": line.strip()})
    reply = client.chat.completions.create(model=library.config_get("model.name"), messages=messages)
    messages.append({"role": "assistant", "content": reply.choices[0].message.content})
    print(messages[-1]["content"])
    library.record_turn(messages, conversation, project=".")

# It calls the model only if a turn was worth learning from. Each lesson is a commit.
print(library.reflect())
