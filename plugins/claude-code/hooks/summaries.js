// Writes summa's summaries by calling the host's model with the user's login.

/** @import { Host, Job } from "./host.js" */

import { ask, currentSession } from "./summa.js";

const MODEL_TIMEOUT_MS = 120_000;

let isWriting = false;

/**
 * @param {Host} host
 * @param {Job} job
 * @param {string} sessionModel
 */
async function write(host, job, sessionModel) {
  try {
    const answer = await host.model.complete({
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

/** @param {Host} host */
export async function writeSummaries(host) {
  if (isWriting) return;
  isWriting = true;
  try {
    const session = await currentSession(host);
    let { job } = await ask(host, { ...session, event: "summary_wanted" });
    while (job) {
      const answer = await write(host, job, session.model);
      ({ job } = await ask(host, { ...session, event: "summary_written", batch_id: job.batch_id, ...answer }));
    }
  } finally {
    isWriting = false;
  }
}
