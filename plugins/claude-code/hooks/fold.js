// Answers the host's compactions with summa's packet, and starts a fold between turns when one pays.

/** @import { Compaction, Host, Message } from "./host.js" */

import { ask, currentSession, sync } from "./summa.js";

// The words after `/compact` that mark a compaction as one that summa started. The row parser knows them too.
export const OWN_FOLD = "(summa folds old context)";
const NOTICE_DELAY_MS = 300;
// The person sees each attempt, so one that failed is not repeated after every turn.
const PAUSE_AFTER_FAILURE_MS = 600_000;

let isFolding = false;
let pausedUntil = 0;
/** @type {{ cancel(): void } | undefined} */
let timer;

/**
 * Keeps only the fields that summa reads, since the host's message holds extra copies of each tool result.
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

/**
 * The host makes a message of each block of a response. A thinking block's message has no text and no
 * calls.
 * @param {Message} message
 */
function isThinking({ role, text, toolUses }) {
  return role === "assistant" && !text && !toolUses.length;
}

/** @param {Host} host */
async function contextReport(host) {
  const { context, promptCache } = await host.session.usage();
  // If the host reports no cache, as after a resume, summa infers its expiry from the transcript's times.
  const cache_expired = promptCache?.expiresAt === undefined ? undefined : !promptCache.isWarm;
  return { context_tokens: context.tokens, window_tokens: context.window, cache_expired };
}

/**
 * Starts a fold if summa says that one pays, and otherwise asks again when the prompt cache expires.
 * @param {Host} host
 */
async function foldIfDue(host) {
  if (isFolding || (await host.clock.now()) < pausedUntil) return;
  const { folds, compaction_due } = await sync(host, await contextReport(host));
  if (!folds) return;
  if (compaction_due) {
    isFolding = true;
    // `$.session.compact()` would skip this mod's own hook, and pay for the host's summary.
    await host.command.run({ command: "compact", args: OWN_FOLD }).catch(() => {});
    isFolding = false;
    return;
  }
  const left = ((await host.session.usage()).promptCache?.expiresAt ?? 0) - (await host.clock.now());
  if (left > 0) askAboutFoldIn(host, left + 1000);
}

/**
 * @param {Host} host
 * @param {number} milliseconds
 */
export function askAboutFoldIn(host, milliseconds) {
  timer?.cancel();
  timer = host.clock.after(milliseconds, () => foldIfDue(host));
}

/**
 * The messages that take the conversation's place, if summa has any.
 * @param {Host} host
 * @param {Compaction} compaction
 */
export async function compacted(host, { agentId, instructions, messages }) {
  const isOwn = instructions === OWN_FOLD;
  const { takeover, user_notice } = await ask(host, {
    ...(await currentSession(host)),
    event: "takeover",
    agent_id: agentId,
    version: (await host.session.version()).version,
    ...(await contextReport(host)),
    started_by_summa: isOwn,
    instructions: isOwn ? undefined : instructions,
    messages: messages.map(visible),
  });
  if (!takeover) {
    if (isOwn) pausedUntil = (await host.clock.now()) + PAUSE_AFTER_FAILURE_MS;
    return undefined;
  }
  // The notice is delayed, since a line logged during the compaction would vanish with the old messages.
  // The host adds "summa: " before it.
  if (user_notice) host.clock.after(NOTICE_DELAY_MS, () => host.ui.log(user_notice.replace(/^summa /, "")));
  const packet = { role: "user", text: takeover.packet, toolUses: [] };
  // Thinking blocks are dropped: their signatures cover the earlier messages, which the packet replaces.
  return [packet, ...messages.slice(takeover.keep_from).filter((message) => !isThinking(message))];
}

export function stopAskingAboutFold() {
  timer?.cancel();
}
