// Pieces that several pages show.

import { site, withQuery } from "./api.js";
import { h } from "./dom.js";

const MOMENT = new Intl.DateTimeFormat(undefined, {
  month: "short", day: "numeric", hour: "2-digit", minute: "2-digit", second: "2-digit",
  hourCycle: "h23", timeZoneName: "short",
});

export const SURE = 0.9;

export const when = (time) => MOMENT.format(new Date(time));
export const percent = (share) => (share > 0.995 ? "99%+" : share < 0.005 ? "<1%" : `${Math.round(100 * share)}%`);
export const counted = (count, noun, many = `${noun}s`) => `${count.toLocaleString()} ${count === 1 ? noun : many}`;
export const pill = (text, tone = "") => h(`span.pill.${tone}`, {}, text);
export const pills = (texts, tone) => texts.length > 0 && h(".pills", {}, texts.map((text) => pill(text, tone)));
export const heading = (title, ...actions) => h("header", {}, h("h1", {}, title), actions);
export const empty = (title, text) => h(".card.empty", {}, h("h2", {}, title), h("p.muted", {}, text));
export const problem = (error) => h("p.notice.bad", { role: "alert" }, error.message);
export const field = (label, name, more = {}) => h("label", {}, label, h("input", { name, autocomplete: "off", ...more }));

export function lasting({ start, end }) {
  const seconds = Math.round((new Date(end) - new Date(start)) / 1000);
  return seconds < 90 ? `${seconds} s` : seconds < 5400 ? `${Math.round(seconds / 60)} min` : `${(seconds / 3600).toFixed(1)} h`;
}

export function thumbnail(key, size = "") {
  return h(`img.thumb.${size}`, { src: withQuery("thumbnail", { key }), alt: "", loading: "lazy" });
}

/** How sure it is that a sighting shows its person; nothing if that was never weighed. */
export function certainty({ confirmed, probability }, suffix = "") {
  if (confirmed) return pill("confirmed", "good");
  if (probability === null) return null;
  const label = pill(percent(probability) + suffix, probability < SURE ? "warn" : "");
  label.title = "The probability that this sighting shows this person";
  return label;
}

export function sightingPicture(sighting) {
  const label = sighting.confirmed ? h("span.pill.good", { title: "Confirmed by an operator" }, "✓") : certainty(sighting);
  return h("figure", {}, thumbnail(sighting.thumbnail), label);
}

export function cameraField() {
  return h("label", {}, "Camera", h("select", { name: "camera" },
    h("option", { value: "" }, "All"), site.cameras.map((name) => h("option", { value: name }, name))));
}

export function filterFields() {
  return [
    cameraField(),
    field("Since", "since", { placeholder: "2h, or a date", title: "A duration such as 2h, or a time such as 2027-01-02 14:00" }),
    field("Until", "until", { placeholder: "now" }),
  ];
}

export function timeline({ sightings, cameras, first_seen: first, last_seen: last }) {
  const start = new Date(first), span = Math.max(new Date(last) - start, 1);
  const bar = (s) => h("i", {
    title: `${when(s.start)}, ${lasting(s)}`,
    style: `left: min(${100 * (new Date(s.start) - start) / span}%, 100% - 4px);`
      + `width: ${100 * (new Date(s.end) - new Date(s.start)) / span}%`,
  });
  return h(".timeline", {},
    cameras.map((camera) => [
      h("span.muted", {}, camera), h(".track", {}, sightings.filter((s) => s.camera === camera).map(bar)),
    ]),
    h(".ends.muted", {}, h("span", {}, when(first)), h("span", {}, when(last))));
}

export function ranking({ likely, matches }) {
  const card = (match) => h("a.card.match", { href: `#/person/${match.person}` },
    h(".row", {}, h("h3.grow", {}, `Person ${match.person}`),
      h(`span.score.${match.probability >= 0.5 ? "good" : ""}`, {}, percent(match.probability))),
    h(".strip", {}, match.sightings.slice(-5).map(sightingPicture)),
    pills(match.looks.slice(0, 4)), timeline(match));
  return [
    !likely && h("p.notice.warn", {}, `Nobody is a likely match.${matches.length ? " These come closest." : ""}`),
    h(".grid", { style: "--cell: 350px" }, matches.map(card)),
  ];
}

export function table(headers, rows) {
  return h("table", {}, h("tr", {}, headers.map((text) => h("th", {}, text))),
    rows.map((row) => h("tr", {}, row.map((cell) => h("td", {}, cell)))));
}
