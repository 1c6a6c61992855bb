// The chat completions protocol, as far as the Playground speaks it.

/**
 * @typedef {{role: "system" | "user" | "assistant", content: string}} Message
 * @typedef {{type: string, parameters: Record<string, number | string | string[]>}} ToolEntry
 *
 * @typedef {object} ChatRequest
 * @property {string} model
 * @property {Message[]} messages
 * @property {number} [temperature]
 * @property {number} [max_tokens]
 * @property {ToolEntry[]} [tools]
 * @property {string | {type: string}} [tool_choice]
 *
 * @typedef {object} Card
 * @property {string | null} title
 * @property {string | null} webpage_url
 * @property {string | null} embed_url
 * @property {string | null} image_url
 * @property {string[] | null} source_names
 * @property {string | null} coverage_end
 *
 * @typedef {object} Page One entry in a list that a tool returns.
 * @property {string | null} [title]
 * @property {string | null} [name]
 * @property {string | null} [url]
 * @property {string | null} [webpage_url]
 * @property {string | null} [source_page_url]
 *
 * @typedef {object} Call
 * @property {string} id
 * @property {string} tool
 * @property {number} turn from 0
 * @property {"in_progress" | "completed" | "failed"} status
 * @property {string} [subject]
 * @property {{error?: string, cards?: Page[], web_results?: Page[], results?: Page[], citations?: Page[]}} [result]
 * @property {number} [duration_ms]
 * @property {number} [cost]
 *
 * @typedef {object} Delta
 * @property {string | null} [content]
 * @property {string | null} [refusal]
 * @property {string | null} [reasoning]
 * @property {string | null} [reasoning_content]
 * @property {Call} [server_tool_call]
 * @property {{cards: Card[]}} [tako]
 *
 * @typedef {{delta?: Delta, finish_reason?: string | null}} Choice
 * @typedef {{message: string, code?: string}} Failure
 */

/** A failure that the gateway described. */
export class ChatError extends Error {
  /** @param {Failure} failure */
  constructor({ message, code }) {
    super(message);
    this.code = code;
  }
}

/**
 * Sends a request for a live stream.
 * @param {string} path
 * @param {ChatRequest} request
 * @param {AbortSignal} signal
 */
export function post(path, request, signal) {
  return fetch(path, {
    method: "POST",
    headers: { "Content-Type": "application/json" },
    body: JSON.stringify({ ...request, stream: true, stream_options: { include_usage: true } }),
    signal,
  });
}

/**
 * Yields the answer piece by piece. Throws unless it arrives whole.
 * @param {Response} response
 * @returns {AsyncGenerator<Choice>}
 */
export async function* choices(response) {
  if (!response.ok || !response.body) {
    const body = await response.json().catch(() => null);
    throw new ChatError(body?.error ?? { message: `The gateway answered with status ${response.status}.` });
  }
  let finished = false;
  for await (const line of lines(response.body)) {
    if (!line.startsWith("data:")) continue;
    const data = line.slice("data:".length).trim();
    if (data === "[DONE]") {
      finished = true;
      continue;
    }
    /** @type {{choices?: Choice[], error?: Failure}} */
    const chunk = JSON.parse(data);
    if (chunk.error) throw new ChatError(chunk.error);
    const choice = chunk.choices?.[0];
    if (choice?.finish_reason) finished = true;
    if (choice) yield choice;
  }
  if (!finished) throw new ChatError({ message: "The connection closed before the answer was finished." });
}

/** @param {NonNullable<Response["body"]>} body */
async function* lines(body) {
  const reader = body.pipeThrough(new TextDecoderStream()).getReader();
  let rest = "";
  for (let part = await reader.read(); !part.done; part = await reader.read()) {
    const whole = (rest + part.value).split("\n");
    rest = whole.pop() ?? "";
    yield* whole;
  }
}
