// What command hooks cannot do: shorten a failed command's output, call the model on the user's login, and compact.

/** @import { Engine, Host, On } from "./host.js" */

import { forgetCall, learnAbilities, noteSessionFolder, shortened, startWaitingHook, takeFailure } from "./failures.js";
import { OWN_FOLD, askAboutFoldIn, compacted, stopAskingAboutFold } from "./fold.js";
import { sync } from "./summa.js";
import { writeSummaries } from "./summaries.js";

// In a long turn, summaries are asked for after this many tool results.
const RESULTS_BETWEEN_SUMMARIES = 8;

let results = 0;
// Only interactive sessions fold between turns. In a `-p` or SDK run, a command started from a timer would
// add a `result` message to the output.
let isInteractive = false;

/**
 * Wraps the host calls that the other files need. Older hosts refuse a mod that passes `$` itself to an
 * imported function.
 * @param {Engine} $
 * @returns {Host}
 */
function host($) {
  return {
    hookCommand: [`${$.plugin.root}/bin/summa`, "hook", "claude-code"],
    clock: { after: (milliseconds, work) => $.clock.after(milliseconds, work), now: () => $.clock.now() },
    command: { run: (request) => $.command.run(request) },
    model: { complete: (request) => $.model.complete(request) },
    process: {
      run: (command, options) => $.process.run(command, options),
      hookEnv: () => $.process.hookEnv(),
      open: (request) => $.process.open(request),
      send: (request) => $.process.send(request),
      end: (request) => $.process.end(request),
      read: (request) => $.process.read(request),
      close: (request) => $.process.close(request),
    },
    session: {
      id: () => $.session.id(),
      root: () => $.session.root(),
      model: () => $.session.model(),
      version: () => $.session.version(),
      usage: () => $.session.usage(),
    },
    ui: { log: (line) => $.ui.log(line) },
  };
}

/** @param {On} on */
export function register(on) {
  on("session.start", async ($, e, next) => {
    isInteractive = e.isInteractive;
    await noteSessionFolder(host($)).catch(() => {});
    // A resumed conversation's prompt cache has often expired, which makes a fold cheap.
    if (isInteractive) askAboutFoldIn(host($), 1);
    return next(e);
  });

  on("turn.start", async ($, e, next) => {
    if (e.agentId) return next(e);
    stopAskingAboutFold();
    learnAbilities(host($));
    return next(e);
  });

  // Work that is not started from a timer holds up the next prompt.
  on("turn.complete", async ($, e, next) => {
    if (e.agentId) return next(e);
    $.clock.after(1, () => writeSummaries(host($)));
    // No fold follows an interrupted turn, since the person may be about to rewind it.
    if (isInteractive && !e.isAborted) askAboutFoldIn(host($), 1);
    return next(e);
  });

  // This hook never allows or denies the call. The later hooks and the permission rules decide that.
  on("classic.PreToolUse", { tool: "Bash" }, async ($, e, next) => {
    if (!e.run_in_background) await startWaitingHook(host($), e.tool_use_id).catch(() => {});
    return next(e);
  });

  // A waiting hook usually ends when its call's result is appended. A call made by a script or a plugin
  // appends no result, so the hook is ended here.
  on("classic.PostToolUse", { tool_name: "Bash" }, async ($, e, next) => {
    await forgetCall(host($), e.tool_use_id);
    return next(e);
  });

  // This event fires for a command that ran and failed, never for a refused one. It cannot change the
  // result, so the `session.append` hook below does that.
  on("classic.PostToolUseFailure", async ($, e, next) => {
    return next((await takeFailure(host($), e)) ? { ...e, left_to_summa_mod: true } : e);
  });

  on("session.append", { door: "tool-result" }, async ($, e, next) => {
    if (!e.agentId && ++results % RESULTS_BETWEEN_SUMMARIES === 0) $.clock.after(1, () => writeSummaries(host($)));
    const content = await Promise.all(e.message.content.map((block) => shortened(host($), block)));
    const isChanged = content.some((block, at) => block.content !== e.message.content[at].content);
    return next(isChanged ? { ...e, message: { ...e.message, content } } : e);
  });

  // The host would draw the whole packet as if the person had typed it. The model and ctrl+o still get all of it.
  on("ui.render", { component: "UserMessage", props: { text: /^\[summa\] Compacted conversation/ } }, async ($, e, next) => {
    if (e.props.isExpanded) return next(e);
    return next({ ...e, props: { ...e.props, text: `${e.props.text.split(". ")[0]} (ctrl+o shows it)` } });
  });

  on("session.compact", async ($, e, next) => {
    if (e.trigger === "precompute") {
      if (e.agentId) return next(e);
      const { folds, takeover_threshold } = await sync(host($));
      return folds || takeover_threshold ? { skip: "summa compacts this conversation" } : next(e);
    }
    const messages = await compacted(host($), e).catch(() => {});
    if (messages) return { messages };
    // A fold that summa started never falls through to the host's paid summary.
    return e.instructions === OWN_FOLD ? { skip: "summa left the conversation as it is" } : next(e);
  });
}
