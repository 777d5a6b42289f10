import { api, valuesOf, withQuery } from "./api.js";
import { action, fill, h } from "./dom.js";
import { empty, filterFields, heading, pill, pills, problem, thumbnail, when } from "./parts.js";

const PAGE = 60;

export default async function people(main) {
  const results = h(".stack"), download = h("a.button", {}, "CSV");
  const form = h("form.card", { onsubmit(event) { event.preventDefault(); load(PAGE); } },
    h(".fields", {}, filterFields(), h("button", {}, "Show")));
  async function load(limit) {
    const filters = [...valuesOf(form)];
    download.href = withQuery("people", [...filters, ["format", "csv"], ["limit", 10000]]);
    try {
      const found = await api(withQuery("people", [...filters, ["limit", limit]]));
      fill(results,
        found.length ? h(".grid", {}, found.map(card))
          : empty("Nobody here", filters.length ? "Nobody was seen in that camera at that time." : "People appear as the cameras see them."),
        found.length === limit && action("Show more", () => load(limit + PAGE)));
    } catch (error) {
      fill(results, problem(error));
    }
  }
  await load(PAGE);
  fill(main, heading("People", download), form, results);
}

function card(person) {
  return h("a.card.beside.person", { href: `#/person/${person.person}` },
    thumbnail(person.sightings.at(-1).thumbnail),
    h(".grow", {},
      h(".row", {}, h("h3.grow", {}, `Person ${person.person}`), person.held && pill("on hold", "warn")),
      h("p.muted", {}, when(person.last_seen)),
      pills(person.cameras.slice(0, 4), "good"), pills(person.looks.slice(0, 3))));
}
