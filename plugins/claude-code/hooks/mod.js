// What command hooks cannot do: call the model on the user's login, and take over a compaction.
// summa makes every decision. Whenever it gives no answer, the host carries on as usual.

/** @import { Host, Job, Message, On, Reply } from "./host.js" */

const SUMMA_TIMEOUT_MS = 30_000;
const MODEL_TIMEOUT_MS = 120_000;
// In a long turn, summaries are asked for after this many tool results.
const RESULTS_BETWEEN_SUMMARIES = 8;

let isWriting = false;
let results = 0;

/** @param {Host} $ */
async function currentSession($) {
  return { session: await $.session.id(), cwd: await $.session.root(), model: await $.session.model() };
}

/**
 * @param {Host} $
 * @param {object} event
 * @returns {Promise<Reply>}
 */
async function ask($, event) {
  try {
    const command = [`${$.plugin.root}/bin/summa`, "hook", "claude-code"];
    const { stdout } = await $.process.run(command, { stdin: JSON.stringify(event), timeoutMs: SUMMA_TIMEOUT_MS });
    return JSON.parse(stdout) ?? {};
  } catch {
    return {};
  }
}

/**
 * @param {Host} $
 * @param {Job} job
 * @param {string} sessionModel
 */
async function write($, job, sessionModel) {
  try {
    const answer = await $.model.complete({
      model: job.model ?? sessionModel,
      system: job.system,
      prompt: job.prompt,
      maxTokens: job.max_tokens,
      timeoutMs: MODEL_TIMEOUT_MS,
    });
    const { input_tokens = 0, output_tokens = 0, ...cache } = answer.usage ?? {};
    const cached = (cache.cache_read_input_tokens ?? 0) + (cache.cache_creation_input_tokens ?? 0);
    // The host reports no stop reason, so an answer that used its whole allowance counts as cut off.
    const outcome = answer.isAnswered
      ? { text: answer.text, cut_off: output_tokens >= job.max_tokens }
      : { error: [answer.reason, answer.status, answer.error].filter(Boolean).join(" ") };
    return { ...outcome, input_tokens: input_tokens + cached, output_tokens };
  } catch (error) {
    return { error: String(error) };
  }
}

/** @param {Host} $ */
async function writeSummaries($) {
  if (isWriting) return;
  isWriting = true;
  try {
    const session = await currentSession($);
    let { job } = await ask($, { ...session, event: "summary_wanted" });
    while (job) {
      const answer = await write($, job, session.model);
      ({ job } = await ask($, { ...session, event: "summary_written", batch_id: job.batch_id, ...answer }));
    }
  } finally {
    isWriting = false;
  }
}

/**
 * Leaves out the host's further copies of each result.
 * @param {Message} message
 */
function visible({ role, text, handle, toolUses, toolResults }) {
  return {
    role,
    text,
    handle,
    toolUses: toolUses.map(({ tool_use_id, input }) => ({ tool_use_id, input })),
    toolResults: toolResults?.map(({ tool_use_id, text }) => ({ tool_use_id, text })),
  };
}

/** @param {On} on */
export function register(on) {
  // Work that is not started from a timer holds up the next prompt.
  on("turn.complete", async ($, e, next) => {
    if (!e.agentId) $.clock.after(1, () => writeSummaries($));
    return next(e);
  });

  on("session.append", { door: "tool-result" }, async ($, e, next) => {
    if (!e.agentId && ++results % RESULTS_BETWEEN_SUMMARIES === 0) $.clock.after(1, () => writeSummaries($));
    return next(e);
  });

  on("session.compact", async ($, e, next) => {
    const session = { ...(await currentSession($)), agent_id: e.agentId };
    if (e.trigger === "precompute") {
      const { takeover_threshold } = await ask($, { ...session, event: "sync" });
      return takeover_threshold && !e.agentId ? { skip: "summa compacts this conversation" } : next(e);
    }
    const { takeover } = await ask($, {
      ...session,
      event: "takeover",
      version: (await $.session.version()).version,
      context: (await $.session.usage()).context,
      instructions: e.instructions,
      messages: e.messages.map(visible),
    });
    if (!takeover) return next(e);
    const packet = { role: "user", text: takeover.packet, toolUses: [] };
    return { messages: [packet, ...e.messages.slice(takeover.keep_from)] };
  });
}
