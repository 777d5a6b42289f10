// Calls to the server, and what every page knows about the site.

export const site = {};
export const alertEvents = new EventTarget();
export const isOperator = () => site.user.role === "operator";
export const withQuery = (path, values) => `/api/${path}?${new URLSearchParams(values)}`;

export async function request(url, method = "GET", body = undefined) {
  const json = body && !(body instanceof FormData);
  const response = await fetch(url, {
    method,
    body: json ? JSON.stringify(body) : body,
    headers: json ? { "Content-Type": "application/json" } : {},
  }).catch(() => { throw new Error("The server cannot be reached."); });
  if (response.status === 401) location.assign("/login");
  if (!response.ok) {
    const { detail = `The server answered ${response.status}.` } = await response.json().catch(() => ({}));
    throw new Error(detail[0].toUpperCase() + detail.slice(1));
  }
  return response;
}

export async function api(url, method, body) {
  const response = await request(url.startsWith("/") ? url : `/api/${url}`, method, body);
  return response.status === 204 ? null : response.json();
}

/** A form's filled fields. A typed date is in this browser's zone, like those that it shows. */
export function valuesOf(form) {
  const values = new FormData();
  for (const [name, value] of new FormData(form)) {
    const text = value.trim();
    const day = ["since", "until", "expires"].includes(name) && /^\d{4}-\d\d-\d\d/.test(text);
    const date = day && new Date(text.length === 10 ? `${text}T00:00` : text.replace(" ", "T"));
    if (text) values.append(name, date > 0 ? date.toISOString() : text);
  }
  return values;
}

export function save(blob, name) {
  const link = Object.assign(document.createElement("a"), { href: URL.createObjectURL(blob), download: name });
  link.click();
  URL.revokeObjectURL(link.href);
}
