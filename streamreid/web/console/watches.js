import { api, isOperator, valuesOf, withQuery } from "./api.js";
import { action, ask, fill, h } from "./dom.js";
import { cameraField, empty, field, heading, percent, pills, problem, ranking, when } from "./parts.js";
import { targetFields } from "./target.js";

export default async function watches(main, { argument, signal }) {
  const list = h("div"), past = h(".stack");

  async function load() {
    const found = await api("watches");
    fill(list, found.length ? h(".grid", { style: "--cell: 350px" }, found.reverse().map(card))
      : empty("No watches", "A watch raises an alert each time its person comes into a camera's view."));
  }

  const card = (watch) => h(".card.beside.watch", {},
    watch.pictures > 0 && h("img.thumb", { src: withQuery("watches/picture", { name: watch.name }), alt: "", loading: "lazy" }),
    h(".grow", {}, h("h3", {}, watch.name), watch.note && h("p", {}, watch.note),
      watch.person && h("a", { href: `#/person/${watch.person}` }, `Person ${watch.person}`),
      pills(watch.looks), pills(watch.cameras, "good"),
      h("p.muted", {}, [`From ${percent(watch.threshold)}`, watch.hours, watch.expires && `until ${when(watch.expires)}`].filter(Boolean).join(" · "))),
    isOperator() && action("Remove", async () => {
      if (!await ask(`Remove ${watch.name}?`, "Its pictures are deleted. Its alerts stay.", "Remove")) return;
      await api(withQuery("watches", { name: watch.name }), "DELETE");
      await load();
    }));

  function newWatch(person) {
    const own = new AbortController(), target = targetFields(person, AbortSignal.any([signal, own.signal]));
    const form = h("form.card", {
      async onsubmit(event) {
        event.preventDefault();
        const values = target.addTo(valuesOf(form));
        if (/^[\d:\s–-]+$/.test(values.get("hours") ?? "")) {
          values.set("hours", `${values.get("hours")} ${Intl.DateTimeFormat().resolvedOptions().timeZone}`);
        }
        try {
          const found = await api("watches", "POST", values);
          own.abort();
          form.replaceWith(newWatch());
          fill(past, h("h2", {}, `Where ${values.get("name")} may have been`), ranking({ ...found, matches: found.matches.slice(0, 3) }));
          await load();
        } catch (error) {
          fill(past, problem(error));
        }
      },
    }, h("h2", {}, "New watch"), target.pictures,
    h(".fields", {}, field("Name", "name", { required: true, maxlength: 80 }), target.fields, field("Note", "note")),
    h(".fields", {}, cameraField(), field("Hours", "hours", { placeholder: "all, or 22-6" }),
      field("Threshold", "threshold", { type: "number", min: 0.01, max: 0.99, step: 0.01, placeholder: "default" }),
      field("Expires", "expires", { placeholder: "never, or 12h" }), h("button.primary", {}, "Add watch")));
    return form;
  }

  await load();
  fill(main, heading("Watches"), isOperator() && newWatch(argument), past, list);
}
