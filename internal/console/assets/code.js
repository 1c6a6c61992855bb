// A request as programs that run as they are.

/** @import { ChatRequest } from "./chat.js" */

/**
 * Writes a value as JSON, on one line where it fits. A request has no true,
 * false or null, so this is a Python and a TypeScript literal too.
 * @param {unknown} value
 * @param {string} margin the indentation of the line that it starts on
 * @param {string} step
 * @returns {string}
 */
function literal(value, margin, step) {
  if (typeof value !== "object" || value === null) return JSON.stringify(value);
  const inner = margin + step;
  const list = Array.isArray(value);
  const [open, close] = list ? "[]" : "{}";
  const items = Object.entries(value).map(([key, item]) => (list ? "" : `"${key}": `) + literal(item, inner, step));
  const line = open + items.join(", ") + close;
  if (margin.length + line.length <= 92 && !line.includes("\n")) return line;
  return `${open}\n${inner}${items.join(`,\n${inner}`)}\n${margin}${close}`;
}

/** @param {string} text */
const shellWord = (text) => `'${text.replaceAll("'", `'\\''`)}'`;

/** @param {ChatRequest} request */
const findsCards = (request) => request.tools?.some((tool) => tool.type === "tako:search");

/**
 * @param {string} baseURL ends in /v1
 * @param {ChatRequest} request
 */
export function curl(baseURL, request) {
  return `curl ${shellWord(`${baseURL}/chat/completions`)} \\
  -H "Authorization: Bearer $TM_API_KEY" \\
  -H "Content-Type: application/json" \\
  -d ${shellWord(literal(request, "  ", "  "))}
`;
}

/**
 * @param {string} baseURL
 * @param {ChatRequest} request
 */
export function python(baseURL, request) {
  const { tools, tool_choice, ...known } = request;
  const extra = tools && { extra_body: { tools, ...(tool_choice && { tool_choice }) } };
  const keywords = Object.entries({ ...known, ...extra }).map(([name, value]) => `    ${name}=${literal(value, "    ", "    ")},\n`);
  const cards = `for card in (getattr(reply, "tako", None) or {}).get("cards", []):
    print("Card:", card["title"], card["webpage_url"])
`;
  return `# pip install openai
import os

from openai import OpenAI

client = OpenAI(base_url=${JSON.stringify(baseURL)}, api_key=os.environ["TM_API_KEY"])

answer = client.chat.completions.create(
${keywords.join("")})

reply = answer.choices[0].message
print(reply.content)
${findsCards(request) ? cards : ""}print("Cost in USD:", getattr(answer.usage, "cost", "unknown"))
`;
}

/**
 * @param {string} baseURL
 * @param {ChatRequest} request
 */
export function typescript(baseURL, request) {
  const cards = `  for (const card of reply.tako?.cards ?? []) console.log("Card:", card.title, card.webpage_url);\n`;
  const cardType = "; tako?: { cards: { title: string; webpage_url: string }[] }";
  return `// npm install openai
import OpenAI from "openai";

const client = new OpenAI({ baseURL: ${JSON.stringify(baseURL)}, apiKey: process.env.TM_API_KEY });

type Answer = {
  choices: { message: { content: string | null${findsCards(request) ? cardType : ""} } }[];
  usage: { cost?: number };
};

async function main() {
  const body = ${literal(request, "  ", "  ")};
  // post() takes fields that the SDK has no types for, such as server tools.
  const answer = await client.post<Answer>("/chat/completions", { body });

  const reply = answer.choices[0].message;
  console.log(reply.content);
${findsCards(request) ? cards : ""}  console.log("Cost in USD:", answer.usage.cost ?? "unknown");
}

main();
`;
}
