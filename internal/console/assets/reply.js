// One reply of the model, from "Waiting" to its receipt.
import { ChatError } from "./chat.js";
import { fetchFragment, findAll, make } from "./dom.js";
import { cardView, pagesFound, resultView } from "./results.js";

/** @import { Call, Choice } from "./chat.js" */
/** @typedef {{type: string, label: string, doing: string}} Tool */

/** @param {number} ms */
const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

/** @type {Record<string, string>} */
const cutShort = {
  length: "The reply reached its token limit.",
  content_filter: "The provider's content filter ended the reply.",
};

/** A run of Markdown, which the console renders again as it grows. */
class Prose {
  element = make("div", { class: "prose" });
  text = "";
  rendered = Promise.resolve();
  #rendering = false;

  /** @param {string} path */
  constructor(path) {
    this.path = path;
  }

  /** @param {string} text */
  add(text) {
    if (!this.text) this.element.append(make("p", {}, text));
    this.text += text;
    if (!this.#rendering) this.rendered = this.#render();
  }

  async #render() {
    this.#rendering = true;
    for (let shown = ""; shown !== this.text; await pause(50)) {
      shown = this.text;
      const html = await fetchFragment(this.path, { method: "POST", body: shown });
      this.element.replaceChildren(...(html?.childNodes ?? [make("p", { class: "verbatim" }, shown)]));
    }
    this.#rendering = false;
  }
}

export class Reply {
  #parts = make("div", { class: "parts" });
  #status = make("p", { class: "pending", role: "status" }, "Waiting for the model…");
  element = make("article", { class: "reply", "aria-label": "Reply", "aria-busy": "true" }, this.#parts, this.#status);

  /** @type {Prose[]} */
  #prose = [];
  /** @type {Map<string, {call: Call, view: HTMLElement}>} */
  #calls = new Map();
  #cards = make("div", { class: "chart-cards" });

  /**
   * @param {string} root the path of the organization's pages
   * @param {Tool[]} tools those that are on for this request
   */
  constructor(root, tools) {
    this.root = root;
    this.tools = tools;
  }

  /** What the model wrote, for the conversation's next request. */
  get text() {
    return this.#prose.map(({ text }) => text.trim()).join("\n\n");
  }

  /** @param {Choice} choice */
  add({ delta = {}, finish_reason }) {
    const reasoning = delta.reasoning_content ?? delta.reasoning;
    const text = delta.content || delta.refusal;
    if (reasoning) this.#think(reasoning);
    if (text) this.#write(text);
    if (delta.server_tool_call) this.#track(delta.server_tool_call);
    if (delta.tako) {
      this.#cards.replaceChildren(...delta.tako.cards.map(cardView));
      this.#status.before(this.#cards);
    }
    if (finish_reason && finish_reason in cutShort) this.note(cutShort[finish_reason]);
  }

  /** @param {string} text */
  note(text) {
    this.#status.before(make("p", { class: "note" }, text));
  }

  /** @param {unknown} error */
  fail(error) {
    const known = error instanceof ChatError;
    const message = known ? error.message : "The connection to the gateway failed. Check that it is running, then send the message again.";
    const billing = known && error.code === "insufficient_quota" ? make("a", { href: `${this.root}/billing` }, "Open Billing") : null;
    this.#status.before(make("p", { class: "notice bad", role: "alert" }, message, " ", billing));
  }

  /**
   * Ends the reply with its receipt. That comes from the ledger, so it is
   * right after an error or a stop too.
   * @param {string | null} requestID
   * @param {boolean} stopped
   */
  async close(requestID, stopped) {
    this.#status.remove();
    for (const { call } of this.#running()) this.#track({ ...call, status: "failed", result: { error: "Stopped before it finished." } });
    // A finished answer is in the ledger already. A stopped one is still being settled.
    if (stopped) await pause(750);
    const query = new URLSearchParams(this.tools.map(({ type }) => ["tool", type]));
    const receipt = requestID ? await fetchFragment(`${this.root}/requests/${encodeURIComponent(requestID)}/receipt?${query}`) : null;
    await Promise.all(this.#prose.map(({ rendered }) => rendered));
    if (receipt) {
      this.#describeCalls(receipt);
      this.element.append(...receipt.childNodes);
    }
    this.element.ariaBusy = "false";
  }

  /** @param {string} text */
  #think(text) {
    if (!this.#parts.lastElementChild?.matches(".reasoning")) {
      this.#parts.append(make("details", { class: "step reasoning" }, make("summary", {}, make("b", {}, "Reasoning")), make("p", { class: "verbatim" })));
    }
    this.#parts.lastElementChild?.lastElementChild?.append(text);
    this.#say("Thinking…");
  }

  /** @param {string} text */
  #write(text) {
    let prose = this.#prose.at(-1);
    if (prose?.element !== this.#parts.lastElementChild) {
      if (!text.trim()) return;
      prose = new Prose(`${this.root}/playground/markdown`);
      this.#prose.push(prose);
      this.#parts.append(prose.element);
    }
    prose.add(text);
    this.#say("Writing…");
  }

  /** @param {Call} call */
  #track(call) {
    const view = make(
      "details",
      { class: `step ${call.status}` },
      make("summary", {}, make("b", {}, this.#tool(call)?.label ?? call.tool), make("span", { class: "subject" }, call.subject), make("small", {}, outcome(call))),
      call.result && resultView(call),
    );
    const earlier = this.#calls.get(call.id);
    if (earlier) earlier.view.replaceWith(view);
    else this.#parts.append(view);
    this.#calls.set(call.id, { call, view });

    const doing = new Set(this.#running().map((running) => this.#tool(running.call)?.doing ?? "Calling a tool"));
    this.#say(doing.size > 0 ? `${[...doing].join(" · ")}…` : "Reading the results…");
  }

  /**
   * Adds each call's query and results to its row of the timeline. The ledger
   * keeps neither, so a row finds its call by tool, turn and duration.
   * @param {HTMLElement} receipt
   */
  #describeCalls(receipt) {
    const calls = new Set([...this.#calls.values()].map(({ call }) => call));
    for (const row of findAll(receipt, "[data-call]", HTMLElement)) {
      const gap = (/** @type {Call} */ call) => Math.abs((call.duration_ms ?? 0) - Number(row.dataset.ms));
      const [nearest] = [...calls]
        .filter(({ tool, turn, status }) => tool === row.dataset.call && turn + 1 === Number(row.dataset.turn) && (status === "completed") === (row.dataset.status === "ok"))
        .sort((a, b) => gap(a) - gap(b));
      if (!nearest) continue;
      calls.delete(nearest);
      row.querySelector(".detail")?.replaceChildren([nearest.subject, outcome(nearest)].filter(Boolean).join(" · "));
    }
  }

  /** @param {string} status */
  #say(status) {
    if (this.#status.textContent !== status) this.#status.textContent = status;
  }

  #running() {
    return [...this.#calls.values()].filter(({ call }) => call.status === "in_progress");
  }

  /** @param {Call} call */
  #tool(call) {
    return this.tools.find(({ type }) => type === call.tool);
  }
}

/** @param {Call} call */
function outcome(call) {
  if (call.status === "in_progress") return "";
  if (call.status === "failed") return "Failed, not billed";
  const found = pagesFound(call).length;
  if (found === 0) return "Done";
  return found === 1 ? "1 result" : `${found} results`;
}
