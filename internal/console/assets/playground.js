// The Playground: a conversation, sent through the gateway like any client's.
import { choices, post } from "./chat.js";
import { curl, python, typescript } from "./code.js";
import { find, findAll, make } from "./dom.js";
import { Reply } from "./reply.js";
import { Settings } from "./settings.js";

/** @import { Message } from "./chat.js" */

const form = find(document, "#composer", HTMLFormElement);
const prompt = find(form, "#prompt", HTMLTextAreaElement);
const sendButton = find(form, "#send", HTMLButtonElement);
const stopButton = find(form, "#stop", HTMLButtonElement);
const scroller = find(document, "#scroller", HTMLElement);
const thread = find(document, "#thread", HTMLElement);
const codeDialog = find(document, "#code", HTMLDialogElement);
const { root = "", baseUrl = "", example = "" } = form.dataset;
const settings = new Settings(form);

/** @type {Message[]} */
let conversation = [];
/** @type {AbortController | null} */
let sending = null;

/** @param {AbortController | null} controller */
function setSending(controller) {
  sending = controller;
  sendButton.hidden = sending !== null;
  stopButton.hidden = sending === null;
}

async function send() {
  const text = prompt.value.trim();
  if (sending || !settings.check() || !text) return;
  /** @type {Message} */
  const question = { role: "user", content: text };
  const history = conversation; // New chat replaces the array while this reply ends.
  const request = settings.request([...history, question]);
  const reply = new Reply(root, settings.tools.filter(({ toggle }) => toggle.checked));
  const controller = new AbortController();

  settings.panel.open = false;
  prompt.value = "";
  prompt.focus();
  following = true;
  thread.append(make("p", { class: "question verbatim" }, text), reply.element);
  setSending(controller);

  let requestID = null;
  try {
    const response = await post(`${root}/playground/chat`, request, controller.signal);
    requestID = response.headers.get("x-request-id");
    for await (const choice of choices(response)) reply.add(choice);
    if (!reply.text) reply.note("The model wrote no text.");
  } catch (error) {
    if (controller.signal.aborted) reply.note("Stopped.");
    else reply.fail(error);
  }
  // Providers refuse an empty assistant turn, so a question with no answer goes back to the composer.
  if (reply.text) history.push(question, { role: "assistant", content: reply.text });
  else if (history === conversation && !prompt.value) prompt.value = text;
  setSending(null);
  await reply.close(requestID, controller.signal.aborted);
}

/** Shows what Send would send or, with nothing typed, the last request. */
function showCode() {
  if (!settings.check()) return;
  const draft = prompt.value.trim();
  const again = !draft && conversation.length > 0;
  const request = settings.request(again ? conversation.slice(0, -1) : [...conversation, { role: "user", content: draft || example }]);
  for (const [language, write] of Object.entries({ curl, python, typescript })) {
    find(codeDialog, `#code-${language} code`, HTMLElement).textContent = write(baseUrl, request);
  }
  codeDialog.showModal();
}

form.addEventListener("submit", (event) => {
  event.preventDefault();
  send();
});
prompt.addEventListener("keydown", (event) => {
  if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
  event.preventDefault();
  send();
});
// Enter in a parameter's box would otherwise send the message.
settings.panel.addEventListener("keydown", (event) => {
  if (event.key === "Enter" && event.target instanceof HTMLInputElement) event.preventDefault();
});
stopButton.addEventListener("click", () => {
  sending?.abort();
  prompt.focus();
});
find(form, "#show-code", HTMLButtonElement).addEventListener("click", showCode);
find(document, "#new-chat", HTMLButtonElement).addEventListener("click", () => {
  sending?.abort();
  conversation = [];
  thread.replaceChildren();
  scroller.scrollTop = 0;
  settings.toolsOff();
  prompt.focus();
});
for (const suggestion of findAll(document, "[data-suggestion]", HTMLButtonElement)) {
  suggestion.addEventListener("click", () => {
    prompt.value = suggestion.dataset.suggestion ?? "";
    settings.turnOn(suggestion.dataset.with ?? "");
    prompt.focus();
  });
}

// Follow the reply as it grows, until the reader scrolls up or opens something.
let following = true;
let scrolledTo = 0;
scroller.addEventListener("scroll", () => {
  const { scrollTop, scrollHeight, clientHeight } = scroller;
  following = scrollHeight - scrollTop - clientHeight < 24 || (following && scrollTop >= scrolledTo);
  scrolledTo = scrollTop;
});
thread.addEventListener("click", () => (following = false));
new ResizeObserver(() => {
  if (following && thread.firstChild) scroller.scrollTop = scroller.scrollHeight;
}).observe(thread);
