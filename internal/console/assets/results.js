// What tools found. All of it comes from the open web.
import { link, make, webURL } from "./dom.js";

/** @import { Call, Card } from "./chat.js" */

/** @param {Card} card */
export function cardView(card) {
  const title = card.title ?? "Untitled card";
  const chart = webURL(card.embed_url) ?? webURL(card.image_url);
  const facts = [card.source_names?.join(", "), card.coverage_end && `Data to ${card.coverage_end}`];
  return make(
    "figure",
    { class: "chart-card" },
    // Without allow-same-origin the frame has no cookies or storage, and cannot reach this page.
    chart && make("iframe", { sandbox: "allow-scripts", referrerpolicy: "no-referrer", loading: "lazy", title, src: chart.href }),
    make("figcaption", {}, link(card.webpage_url, title), make("small", {}, facts.filter(Boolean).join(" · "))),
  );
}

/** @param {Call} call */
export function pagesFound({ result = {} }) {
  const lists = [result.cards, result.web_results, result.results, result.citations];
  // An MCP server may use these names for anything.
  return lists.flatMap((list) => (Array.isArray(list) ? list : [])).filter((page) => typeof page === "object" && page !== null);
}

/** @param {Call} call */
export function resultView(call) {
  const pages = pagesFound(call).map((page) => {
    const address = page.url ?? page.webpage_url ?? page.source_page_url;
    const title = String(page.title ?? page.name ?? address ?? "Untitled");
    return make("li", {}, link(address, title), " ", make("small", {}, webURL(address)?.hostname));
  });
  return make(
    "div",
    { class: "result" },
    call.status === "failed" ? make("p", { class: "bad-text" }, String(call.result?.error ?? "The call failed.")) : null,
    pages.length > 0 ? make("ul", {}, ...pages) : null,
    make("details", {}, make("summary", {}, "What the model saw"), make("pre", { tabindex: "0" }, JSON.stringify(call.result, null, 2))),
  );
}
