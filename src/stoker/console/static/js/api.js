// Requests to Stoker. Every address is relative, so the console works under any prefix.

export class ApiError extends Error {
  constructor(status, { message, type = "", problems = [] }) {
    super(message);
    Object.assign(this, { status, type, problems });
  }
}

export async function send(method, url, body) {
  const headers = { "X-Stoker-Console": "1", "Content-Type": "application/json" };
  let response, text;
  try {
    response = await fetch(url, { method, headers, body: body && JSON.stringify(body) });
    text = await response.text();
  } catch {
    throw new ApiError(0, { message: "Stoker does not answer." });
  }
  const isJson = text && response.headers.get("Content-Type")?.includes("json");
  const answer = isJson ? JSON.parse(text) : null;
  if (response.ok) return answer;
  const fallback = { message: `The request failed with status ${response.status}.` };
  throw new ApiError(response.status, answer?.error ?? fallback);
}

/** `path` is below the project's own address in the API. */
export async function api(method, path, body) {
  try {
    return await send(method, `api${path}`, body);
  } catch (error) {
    if (error.status === 401) dispatchEvent(new Event("session-ended"));
    throw error;
  }
}

export const get = (path, query = {}) => api("GET", path + queryString(query));

/** For a part of a page that the user's roles may not reach. */
export const unlessForbidden = (request) =>
  request.catch((error) => (error.status === 403 ? null : Promise.reject(error)));

function queryString(query) {
  const given = Object.entries(query).filter(([, value]) => value != null && value !== "");
  return given.length ? `?${new URLSearchParams(given)}` : "";
}

/** A stack's address, both in the API and, after "#", in the console. */
export const stackPath = ({ name, id }, ...below) =>
  `/stacks/${[name, id, ...below].map(encodeURIComponent).join("/")}`;

export const stackLink = (stack, ...below) => `#${stackPath(stack, ...below)}`;
