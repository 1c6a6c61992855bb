"""Makes one search through the official OpenAI package, and prints the result as JSON."""

import json
import os
import sys

from openai import OpenAI

model, question = sys.argv[1:]
gateway = OpenAI(base_url=os.environ["TOOLGATE_URL"] + "/v1", api_key=os.environ["TM_API_KEY"])

# The package knows no such tool type, and passes extra_body on unread.
tako_first = {
    "tools": [{"type": "tako:search", "parameters": {"max_uses": 3}}],
    "tool_choice": {"type": "tako:search"},
}
reply = gateway.chat.completions.create(
    model=model, messages=[{"role": "user", "content": question}], extra_body=tako_first, timeout=180
)

answer = reply.choices[0].message
found = answer.tako["cards"] if hasattr(answer, "tako") else []
json.dump(
    {
        "text": answer.content,
        "cards": [{field: card[field] for field in ("title", "embed_url", "coverage_end")} for card in found],
        "searches": reply.usage.server_tool_use["tako_search_requests"],
        "cost": reply.usage.cost,
    },
    sys.stdout,
)
