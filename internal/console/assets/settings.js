// The composer's model picker and Parameters panel.
import { find, findAll, make } from "./dom.js";

/** @import { ChatRequest, Message, ToolEntry } from "./chat.js" */

export class Settings {
  /** @param {HTMLFormElement} form */
  constructor(form) {
    this.form = form;
    this.panel = find(form, "#parameters", HTMLDetailsElement);
    this.model = find(form, "#model", HTMLSelectElement);
    this.otherModel = find(form, "#other-model", HTMLInputElement);
    this.choice = find(form, "#tool-choice", HTMLSelectElement);
    this.tools = findAll(form, "[data-tool]", HTMLElement).map((section) => ({
      type: section.dataset.tool ?? "",
      label: section.dataset.label ?? "",
      doing: section.dataset.doing ?? "",
      toggle: find(section, "[role=switch]", HTMLInputElement),
      options: find(section, ".options", HTMLFieldSetElement),
    }));

    form.addEventListener("change", () => this.#show());
    document.addEventListener("pointerdown", ({ target }) => {
      if (target instanceof Node && !this.panel.contains(target)) this.panel.open = false;
    });
    this.panel.addEventListener("keydown", ({ key }) => {
      if (key !== "Escape") return;
      this.panel.open = false;
      find(this.panel, "summary", HTMLElement).focus();
    });
    this.toolsOff();
  }

  /** Tools cost money, so no chat starts with one on. */
  toolsOff() {
    for (const tool of this.tools) tool.toggle.checked = false;
    this.choice.value = "auto";
    this.#show();
  }

  /** @param {string} type */
  turnOn(type) {
    for (const tool of this.tools) if (tool.type === type) tool.toggle.checked = true;
    this.#show();
  }

  /** Says whether every value is in range, and points at the first that is not. */
  check() {
    if (this.panel.querySelector(":invalid")) this.panel.open = true;
    return this.form.reportValidity();
  }

  /**
   * @param {Message[]} conversation
   * @returns {ChatRequest}
   */
  request(conversation) {
    const system = find(this.form, "#system", HTMLTextAreaElement).value.trim();
    /** @type {ChatRequest} */
    const request = {
      model: this.model.value || this.otherModel.value.trim(),
      messages: system ? [{ role: "system", content: system }, ...conversation] : conversation,
    };
    for (const name of /** @type {const} */ (["temperature", "max_tokens"])) {
      const input = find(this.form, `#${name}`, HTMLInputElement);
      if (input.value) request[name] = input.valueAsNumber;
    }
    const tools = this.#toolsOn().map(({ type, options }) => ({ type, parameters: parameters(options) }));
    if (tools.length === 0) return request;
    request.tools = tools;
    const choice = this.choice.value;
    if (choice !== "auto") request.tool_choice = tools.some(({ type }) => type === choice) ? { type: choice } : choice;
    return request;
  }

  #toolsOn() {
    return this.tools.filter((tool) => tool.toggle.checked);
  }

  /** Makes the controls agree with each other. */
  #show() {
    this.otherModel.hidden = this.otherModel.disabled = this.model.value !== "";
    for (const { type, toggle, options } of this.tools) {
      options.hidden = options.disabled = !toggle.checked;
      for (const option of this.choice.options) if (option.value === type) option.disabled = !toggle.checked;
    }
    if (this.choice.selectedOptions[0].disabled) this.choice.value = "auto";
    const on = this.#toolsOn();
    this.choice.disabled = on.length === 0;
    find(this.form, "#tools-on", HTMLElement).replaceChildren(...on.map(({ label }) => make("span", { class: "badge accent" }, label)));

    for (const group of findAll(this.form, "[data-kind=choices]", HTMLElement)) {
      find(group, "input", HTMLInputElement).setCustomValidity(group.querySelector(":checked") ? "" : "Choose at least one.");
    }
  }
}

/** @param {HTMLFieldSetElement} options */
function parameters(options) {
  /** @type {ToolEntry["parameters"]} */
  const values = {};
  for (const field of findAll(options, "[data-parameter]", HTMLElement)) {
    const { parameter = "", kind } = field.dataset;
    const input = find(field, "input", HTMLInputElement);
    const checked = findAll(field, ":checked", HTMLInputElement).map(({ value }) => value);
    const words = input.value.split(/[\s,]+/).filter(Boolean);
    if (kind === "whole" && input.value) values[parameter] = input.valueAsNumber;
    if (kind === "choice" && checked.length > 0) values[parameter] = checked[0];
    if (kind === "choices") values[parameter] = checked;
    if (kind === "strings" && words.length > 0) values[parameter] = words;
  }
  return values;
}
