// Writes prices/*.jsonl from the npm package @pydantic/genai-prices (see NOTICE).
// It keeps the chat models of the well-known providers, and the prices that are
// in force today or later. Run it with `go generate`; it needs Node.js and npm.

import { execSync } from "node:child_process";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { tmpdir } from "node:os";
import { join } from "node:path";

const list = "@pydantic/genai-prices";
const today = new Date().toISOString().slice(0, 10);

/** Each of our providers, with its id in the list and the models that it does not serve itself. */
const providers = {
  anthropic: { id: "anthropic", skip: /^claude-(2|v1)$/ },
  openai: { id: "openai", skip: /^(ada|babbage|curie|davinci|text-|ft:|gpt-oss)|\.ft-|:|instruct|live/ },
  openrouter: { id: "openrouter", skip: /^[^/]*$/ },
  gemini: { id: "google", skip: /^claude|maas|live/ },
  deepseek: { id: "deepseek", skip: /^deepseek-v3/ },
  moonshot: { id: "moonshotai" },
  zai: { id: "zai" },
  xai: { id: "x-ai" },
  mistral: { id: "mistral", skip: /:/ },
  groq: { id: "groq" },
  cerebras: { id: "cerebras" },
};
const notChat = /embed|whisper|tts|transcribe|realtime|moderation|image|ocr|voice|orpheus/;
const superseded = /^(claude-3|gpt-3|gpt-4($|-|\.5)|o1-(mini|preview)|gemini-(1|pro|flash))/;

/** Our name for each class of token. */
const classes = {
  input: "input_mtok",
  output: "output_mtok",
  cache_read: "cache_read_mtok",
  cache_write: "cache_write_mtok",
  cache_write_1h: "cache_write_1h_mtok",
  audio_input: "input_audio_mtok",
  audio_output: "output_audio_mtok",
};

/** @typedef {Record<string, number | {base: number, tiers: {start: number, price: number}[]}>} Prices */
/** @typedef {{constraint?: {start_date?: string, start_time?: string, end_time?: string}, prices: Prices}} Period */

/**
 * The rates for a prompt of more than `above` tokens.
 * @param {Prices} prices
 * @param {number} above
 */
function rates(prices, above) {
  const present = Object.entries(classes).filter(([, theirs]) => prices[theirs] !== undefined);
  return Object.fromEntries(
    present.map(([ours, theirs]) => {
      const rate = prices[theirs];
      const dollars = typeof rate === "number" ? rate : (rate.tiers.findLast((t) => t.start <= above)?.price ?? rate.base);
      return [ours, Number(dollars.toFixed(9))];
    }),
  );
}

/** @param {Prices} prices */
function price(prices) {
  const starts = new Set(Object.values(prices).flatMap((rate) => rate?.tiers?.map((t) => t.start) ?? []));
  const tiers = [...starts].sort((a, b) => a - b).map((above) => ({ above, ...rates(prices, above) }));
  return { ...rates(prices, -1), web_search: prices.web_searches_kcount, tiers: tiers.length ? tiers : undefined };
}

/** @param {string} time such as "16:30:00Z" */
const minutes = (time) => Number(time.slice(0, 2)) * 60 + Number(time.slice(3, 5));

/** @param {Period} period */
const begun = ({ constraint }) => !constraint || constraint.start_date <= today;

/** A model's price now, followed by those that replace it on a date or at certain hours. */
function periods(model) {
  /** @type {Period[]} */
  const all = Array.isArray(model.prices) ? model.prices : [{ prices: model.prices }];
  const tiers = (model.price_variants ?? []).filter((v) => v.when.service_tier && Object.keys(v.prices).length && begun(v));
  return [{ prices: all.findLast(begun).prices }, ...all.filter((p) => !begun(p))].map(({ constraint, prices }) => ({
    from: constraint?.start_date && `${constraint.start_date}T00:00:00Z`,
    minutes: constraint?.start_time && [minutes(constraint.start_time), minutes(constraint.end_time)],
    // The list's schema has no days of the week, so it gives them in a comment.
    weekdays: (constraint?.start_time && /weekends/i.test(model.price_comments ?? "")) || undefined,
    ...price(prices),
    served_as: tiers.length
      ? Object.fromEntries(tiers.map((v) => [v.when.service_tier, price({ ...prices, ...v.prices })]))
      : undefined,
  }));
}

/** The strings that a model's match rule tests with the given operators. */
function matched(model, operators) {
  const walk = (rule) => rule.or?.flatMap(walk) ?? operators.flatMap((operator) => rule[operator] ?? []);
  return [...new Set(walk(model.match).map((name) => name.toLowerCase()))];
}

function entry(model) {
  const id = model.id.toLowerCase();
  const aliases = matched(model, ["equals"]).filter((name) => name !== id);
  const prefixes = matched(model, ["starts_with", "contains"]).filter((name) => !name.endsWith("@"));
  return {
    id,
    aliases: aliases.length ? aliases : undefined,
    prefixes: prefixes.length ? prefixes : undefined,
    old: model.deprecated || superseded.test(id) || undefined,
    // The list leaves the prices of OpenRouter's free variants empty.
    periods: id.endsWith(":free") ? [{ input: 0, output: 0 }] : periods(model),
  };
}

const scratch = mkdtempSync(join(tmpdir(), "prices-"));
try {
  execSync(`npm install --prefix . --ignore-scripts --no-audit --no-fund ${list}`, { cwd: scratch, stdio: "inherit" });
  const { findProvider } = createRequire(join(scratch, "index.js"))(list);
  for (const [name, { id, skip }] of Object.entries(providers)) {
    const entries = findProvider({ providerId: id })
      .models.filter((model) => !notChat.test(model.id) && !skip?.test(model.id))
      .map(entry)
      .filter(({ periods }) => periods.every((p) => p.input >= 0 && p.output >= 0));
    writeFileSync(`prices/${name}.jsonl`, entries.map((e) => JSON.stringify(e) + "\n").join(""));
  }
  const { version } = JSON.parse(readFileSync(join(scratch, "node_modules", list, "package.json"), "utf8"));
  writeFileSync("prices/source.txt", `genai-prices ${version}, read on ${today}\n`);
} finally {
  rmSync(scratch, { recursive: true });
}
