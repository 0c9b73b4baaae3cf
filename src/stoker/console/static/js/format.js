// States, times and values, in words.

const capitalised = (text) => text.charAt(0).toUpperCase() + text.slice(1);

export const TONES = { done: "complete", busy: "in progress", bad: "failed", idle: "not started" };

/** "idle" stands for what has not been made, is suspended, or is gone. */
export function toneOf(state) {
  if (state.endsWith("FAILED")) return "bad";
  if (state.endsWith("IN_PROGRESS")) return "busy";
  return /^(INIT|DELETE|SUSPEND)_/.test(state) ? "idle" : "done";
}

export const stateName = (state) =>
  state === "INIT_COMPLETE" ? "Not started" : capitalised(state.toLowerCase().replaceAll("_", " "));

export const number = (count) => count.toLocaleString("en");

export const counted = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;

export const asText = (value) => (typeof value === "string" ? value : JSON.stringify(value));

/** The last part of a template's path. */
export const fileName = (path) => path.split("/").pop();

export const placeOf = ({ file, line }) =>
  file ? [fileName(file), line].filter(Boolean).join(":") : line ? `line ${line}` : "";

export function duration(seconds) {
  if (seconds < 1) return `${Math.round(seconds * 1000)} ms`;
  if (seconds < 59.5) return `${+seconds.toFixed(seconds < 10 ? 1 : 0)} s`;
  const whole = Math.round(seconds);
  if (whole < 3600) return `${Math.floor(whole / 60)} min${whole % 60 ? ` ${whole % 60} s` : ""}`;
  return `${Math.floor(whole / 3600)} h ${Math.floor((whole % 3600) / 60)} min`;
}

/** From seconds since the epoch, or ISO 8601. */
export const dateOf = (time) => new Date(typeof time === "number" ? time * 1000 : time);

const CLOCK = new Intl.DateTimeFormat("en-GB", { timeStyle: "medium" });
const DAY = new Intl.DateTimeFormat("en-GB", { dateStyle: "medium" });

/** In the reader's time zone, with the day unless it is today. */
export function moment(time) {
  const date = dateOf(time);
  const day = DAY.format(date);
  return day === DAY.format(new Date()) ? CLOCK.format(date) : `${day}, ${CLOCK.format(date)}`;
}

/** A step of 1, 2 or 5 times a power of ten, of which `span` takes at most `most`. */
export function roundStep(span, most) {
  const power = 10 ** Math.floor(Math.log10(span / most));
  return [1, 2, 5, 10].map((factor) => factor * power).find((step) => span / step <= most);
}

/** How many there are of each tone, from how many there are in each state. */
export function tally(countsByState) {
  const counts = {};
  for (const [state, count] of countsByState) {
    counts[toneOf(state)] = (counts[toneOf(state)] ?? 0) + count;
  }
  return counts;
}

export const byName = new Intl.Collator("en", { numeric: true }).compare;
