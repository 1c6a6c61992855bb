// Holds a short conversation through an official SDK, and prints what the SDK
// made of each answer, or of the error, as JSON.
//
// Usage: node sdk.js chat|responses|messages whole|streamed|live MODEL QUESTION

import Anthropic from "@anthropic-ai/sdk";
import OpenAI from "openai";
import { toResponseInputItems } from "openai/lib/responses/ResponseInputItems";

/**
 * @typedef {object} Answer
 * @property {string} text
 * @property {string[]} calls the names of the client's own tools that were called
 * @property {string[]} cards their titles
 * @property {number} searches
 * @property {number | undefined} cost
 * @property {object[]} replay what the answer and the results of its calls add to the history
 */

const [surface, mode, model, question] = process.argv.slice(2);
const whole = mode === "whole";
const url = process.env.TOOLGATE_URL;
const options = { apiKey: process.env.TM_API_KEY, defaultHeaders: mode === "live" ? { "x-tm-stream": "live" } : {} };
const openai = new OpenAI({ ...options, baseURL: `${url}/v1` });
const anthropic = new Anthropic({ ...options, baseURL: url });

const search = { type: "tako:search", parameters: { max_uses: 3 } };
const name = "target";
const parameters = { type: "object", properties: { country: { type: "string" } } };
const result = "The target is 2%.";

/** @type {string[]} the pieces of text that the stream helper announced */
let deltas = [];

/** @type {Record<string, (history: object[]) => Promise<Answer>>} */
const surfaces = {
  async chat(messages) {
    const body = { model, messages, tools: [search, { type: "function", function: { name, parameters } }] };
    const { choices, usage } = whole
      ? await openai.chat.completions.create(body)
      : await openai.chat.completions.stream(body).on("content", (delta) => deltas.push(delta)).finalChatCompletion();
    const { parsed, ...message } = choices[0].message; // the helper adds parsed
    const calls = message.tool_calls ?? [];
    return {
      text: message.content ?? "",
      calls: calls.map((call) => call.function.name),
      cards: (message.tako?.cards ?? []).map((card) => card.title),
      searches: usage.server_tool_use.tako_search_requests,
      cost: usage.cost,
      replay: [message, ...calls.map((call) => ({ role: "tool", tool_call_id: call.id, content: result }))],
    };
  },

  async responses(input) {
    const body = { model, input, tools: [search, { type: "function", name, parameters }], include: ["reasoning.encrypted_content"] };
    const response = whole
      ? await openai.responses.create(body)
      : await openai.responses.stream(body).on("response.output_text.delta", ({ delta }) => deltas.push(delta)).finalResponse();
    if (response.status === "failed") {
      // The helper resolves with a failed response; it does not throw.
      throw Object.assign(new Error(response.error.message), { code: response.error.code });
    }
    const calls = response.output.filter((item) => item.type === "function_call");
    // The SDK's clean-up throws on an item that it does not know. The sealed item carries the search.
    const items = toResponseInputItems(response.output.filter((item) => item.type !== "tako_search_call"));
    return {
      text: response.output_text,
      calls: calls.map((call) => call.name),
      cards: (response.tako?.cards ?? []).map((card) => card.title),
      searches: response.usage.server_tool_use.tako_search_requests,
      cost: response.usage.cost,
      replay: [...items, ...calls.map(({ call_id }) => ({ type: "function_call_output", call_id, output: result }))],
    };
  },

  async messages(messages) {
    const body = { model, messages, max_tokens: 1024, tools: [search, { name, input_schema: parameters }] };
    let cost; // the helper leaves it out of the final message
    const { content, usage } = whole
      ? await anthropic.messages.create(body)
      : await anthropic.messages
          .stream(body)
          .on("text", (delta) => deltas.push(delta))
          .on("streamEvent", (event) => (cost = event.usage?.cost ?? cost))
          .finalMessage();
    const blocks = (type) => content.filter((block) => block.type === type);
    const results = blocks("tool_use").map(({ id }) => ({ type: "tool_result", tool_use_id: id, content: result }));
    return {
      text: blocks("text").map((block) => block.text).join(""),
      calls: blocks("tool_use").map((block) => block.name),
      cards: blocks("tako_search_tool_result").flatMap((block) => block.content.cards.map((card) => card.title)),
      searches: usage.server_tool_use.tako_search_requests,
      cost: usage.cost ?? cost,
      replay: [{ role: "assistant", content }, { role: "user", content: results }],
    };
  },
};

const report = { answers: [] };
const history = [{ role: "user", content: question }];
try {
  do {
    deltas = [];
    const { replay, ...answer } = await surfaces[surface](history);
    report.answers.push({ ...answer, deltas });
    history.push(...replay);
  } while (report.answers.at(-1).calls.length > 0);
} catch (error) {
  const { status, message } = error;
  report.error = { class: error.constructor.name, status, message, code: error.code ?? error.error?.error?.code };
}
console.log(JSON.stringify(report));
