// Puts a preview in the place of a failed command's output, which a command hook cannot do.

/** @import { Block, Child, Failure, Host, Reply } from "./host.js" */

import { SUMMA_TIMEOUT_MS, ask, currentSession, sync } from "./summa.js";

const SHELLS = ["Bash", "PowerShell"];
// No preview is shorter than this, so a shorter failure is left to the command hook.
const SHORTEST_PREVIEW_CHARS = 1000;
const MOST_WAITING_HOOKS = 32;
const HOOK_START_MS = 2000;

/**
 * The features that the summa program says it supports. It may be older than a plugin from a marketplace.
 * @type {Promise<Reply> | undefined}
 */
let announced;
/**
 * Every session folder seen so far: after `/clear` the host still writes outputs to the first session's.
 * @type {Set<string>}
 */
const sessionFolders = new Set();
/** @type {Map<string, Child>} By tool call id, the hook that holds the command's output file open. */
const waitingHooks = new Map();
/** @type {Map<string, Failure>} By tool call id, the failures whose results have not arrived yet. */
const failures = new Map();

/**
 * Rejects if `work` takes longer than `milliseconds`.
 * @template T
 * @param {Host} host
 * @param {number} milliseconds
 * @param {Promise<T>} work
 * @returns {Promise<T>}
 */
function within(host, milliseconds, work) {
  return new Promise((resolve, reject) => {
    const timer = host.clock.after(milliseconds, reject);
    work.then(resolve, reject).finally(() => timer.cancel());
  });
}

/**
 * Asks summa which features it supports. A reply with `takes_failures` is kept. Otherwise the program is
 * missing, turned off or too old, and the next turn asks again.
 * @param {Host} host
 */
export function learnAbilities(host) {
  const earlier = announced ?? Promise.resolve(undefined);
  announced = earlier.then((reply) => (reply?.takes_failures ? reply : sync(host))).catch(() => ({}));
}

/**
 * @param {Host} host
 * @returns {Promise<Reply>}
 */
async function abilities(host) {
  return announced ? within(host, HOOK_START_MS, announced).catch(() => ({})) : {};
}

/** @param {Host} host */
export async function noteSessionFolder(host) {
  const notes = (await host.process.hookEnv()).CLAUDE_CODE_CHILD_NOTES_DIR;
  if (notes) sessionFolders.add(notes.replace(/[\\/][^\\/]*$/, ""));
}

/**
 * Starts a hook process ahead of the command, to hold the command's output file open. The host deletes a
 * failed command's output file before any ordinary hook runs.
 * @param {Host} host
 * @param {string} call
 */
export async function startWaitingHook(host, call) {
  if (!(await abilities(host)).holds_outputs) return;
  await noteSessionFolder(host);
  if (waitingHooks.size >= MOST_WAITING_HOOKS) await forgetCall(host, [...waitingHooks.keys()][0]);
  const env = { SUMMA_HOLD_OUTPUTS: JSON.stringify([...sessionFolders]) };
  const { token } = await host.process.open({ argv: host.hookCommand, env });
  waitingHooks.set(call, token);
  // The hook prints a line once it is watching for the output file.
  await within(host, HOOK_START_MS, host.process.read({ token }));
}

/**
 * @param {Host} host
 * @param {Child} token
 * @param {object} event
 * @returns {Promise<Reply>}
 */
async function askWaitingHook(host, token, event) {
  await host.process.send({ token, text: JSON.stringify(event) });
  await host.process.end({ token });
  let stdout = "";
  for (let piece = await host.process.read({ token }); "stream" in piece; piece = await host.process.read({ token })) {
    if (piece.stream === "stdout") stdout += piece.text;
  }
  return JSON.parse(stdout.trim() || "{}");
}

/**
 * @param {Host} host
 * @param {string} call
 */
export async function forgetCall(host, call) {
  const token = waitingHooks.get(call);
  waitingHooks.delete(call);
  failures.delete(call);
  if (token) await host.process.close({ token }).catch(() => {});
}

/**
 * A failed command's result with a preview as its text. Every other block is returned as it is.
 * @param {Host} host
 * @param {Block} block
 */
export async function shortened(host, block) {
  const call = block.tool_use_id ?? "";
  const [failure, token, error] = [failures.get(call), waitingHooks.get(call), block.content];
  try {
    if (!failure || !block.is_error || typeof error !== "string") return block;
    // Send the block's text, not the saved failure's: another plugin may have masked something in it since.
    const event = { ...(await currentSession(host)), event: "command_failed", failure: { ...failure, error } };
    const waited = token && (await within(host, SUMMA_TIMEOUT_MS, askWaitingHook(host, token, event)).catch(() => {}));
    const { replacement, context } = waited || (await ask(host, event));
    return { ...block, content: [replacement ?? error, context].filter(Boolean).join("\n") };
  } finally {
    await forgetCall(host, call);
  }
}

/**
 * Saves the failure for `shortened` if summa can shorten it, and returns whether it was saved.
 * @param {Host} host
 * @param {Failure} failure
 */
export async function takeFailure(host, failure) {
  const { tool_name, tool_use_id, error, is_interrupt } = failure;
  if (!SHELLS.includes(tool_name) || is_interrupt || error.length <= SHORTEST_PREVIEW_CHARS) return false;
  if (!(await abilities(host)).takes_failures) return false;
  failures.set(tool_use_id, failure);
  return true;
}
