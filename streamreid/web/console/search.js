import { api, request, save, valuesOf } from "./api.js";
import { action, fill, h } from "./dom.js";
import { filterFields, heading, problem, ranking } from "./parts.js";
import { targetFields } from "./target.js";

export default async function search(main, { argument, signal }) {
  const results = h(".stack"), target = targetFields(argument, signal, run);
  const form = h("form.card", { onsubmit(event) { event.preventDefault(); run(); } },
    target.pictures, h(".fields", {}, target.fields, filterFields(), h("button.primary", {}, "Search")));
  let latest;

  async function run() {
    const values = latest = target.addTo(valuesOf(form));
    if (!["picture", "person", "attributes"].some((name) => values.has(name))) {
      fill(results, h("p.notice", {}, "Give a picture, a person's id or some attributes."));
      return;
    }
    fill(results, h("p.muted", {}, "Searching…"));
    const content = await api("search", "POST", values).then((found) => [
      h(".row", {}, h("h2.grow", {}, "Matches"),
        action("CSV", async () => save(await (await request("/api/search?format=csv", "POST", values)).blob(), "matches.csv")),
        action("JSON", async () => save(new Blob([JSON.stringify(found.matches, null, 2)]), "matches.json"))),
      ranking(found),
      !values.has("attributes") && found.matches[0]?.calibration === "shipped"
        && h("p.muted", {}, "Probabilities use the shipped calibration until the site has given evidence."),
    ], problem);
    if (values === latest) fill(results, content);
  }

  fill(main, heading("Search"), form, results);
  if (argument) await run();
}
