// Small comforts on every page. All but the Playground work without them.
import { find, findAll } from "./dom.js";

// A reload after a form must not send it again, and so make a second key.
if (document.body.dataset.address) history.replaceState(null, "", document.body.dataset.address);

const localTime = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "medium" });
for (const time of findAll(document, "time[datetime]", HTMLTimeElement)) {
  time.title = time.textContent;
  time.textContent = localTime.format(new Date(time.dateTime));
}

// On a phone the navigation is a strip that scrolls.
const current = document.querySelector("nav [aria-current]");
if (current instanceof HTMLElement) current.closest("nav")?.scrollTo({ left: current.offsetLeft - innerWidth / 3 });

for (const form of findAll(document, "form[data-confirm]", HTMLFormElement)) {
  form.addEventListener("submit", (event) => {
    if (!confirm(form.dataset.confirm)) event.preventDefault();
  });
}

for (const button of findAll(document, ".snippet > button", HTMLButtonElement)) {
  const code = find(button.parentElement ?? document, "code", HTMLElement);
  button.addEventListener("click", async () => {
    button.textContent = (await copy(code)) ? "Copied" : "Copy failed";
    setTimeout(() => (button.textContent = "Copy"), 1500);
  });
}

/** @param {HTMLElement} code */
async function copy(code) {
  try {
    await navigator.clipboard.writeText(code.textContent);
    return true;
  } catch {
    // A page served over plain http from another machine has no clipboard API.
    getSelection()?.selectAllChildren(code);
    return document.execCommand("copy");
  }
}
