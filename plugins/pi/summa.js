// summa's extension for Pi. `summa connect pi` writes this file, and `summa disconnect pi` removes it.
//
// It only translates: every decision is the binary's. Whenever the binary fails, Pi goes on without it.
import { spawn } from "node:child_process";

/**
 * @import { ContextEvent, ExtensionAPI, ExtensionContext, SessionBoundaryDraft } from "@earendil-works/pi-coding-agent"
 * @typedef {{ batch_id: string, system: string, prompt: string, model?: string, max_tokens: number }} Job
 * @typedef {object} Reply
 * @property {string} [replacement]
 * @property {boolean} [strip_images]
 * @property {string} [context]
 * @property {string} [user_notice]
 * @property {string} [refusal]
 * @property {{ packet: string, keep_from: number }} [takeover]
 * @property {boolean} [compaction_due]
 * @property {boolean} [folds]
 * @property {number} [takeover_threshold]
 * @property {boolean} [summaries_due]
 * @property {Job} [job]
 */

const INSTALLATION = { program: "summa", env: {} };
const PACKET = "[summa]";
const HOOK_MS = 6_000;
const TOOL_MS = 120_000;
const SUMMARY_MS = 180_000;
/** After a call has hung, hooks are skipped for this long, so that a turn does not wait at every step. */
const REST_MS = 60_000;

let restUntil = 0;

/**
 * Resolves to what the binary printed, and rejects with its complaint.
 * @param {string[]} args
 * @param {unknown} input
 * @param {number} timeout
 * @param {AbortSignal} [signal]
 * @returns {Promise<string>}
 */
function run(args, input, timeout, signal) {
  return new Promise((resolve, reject) => {
    const env = { ...process.env, ...INSTALLATION.env };
    const child = spawn(INSTALLATION.program, args, { env, signal, windowsHide: true });
    const printed = { stdout: "", stderr: "" };
    const timer = setTimeout(() => {
      restUntil = Date.now() + REST_MS;
      child.kill("SIGKILL");
      // A grandchild may hold the pipes, which would keep Pi from exiting.
      for (const stream of child.stdio) stream?.destroy();
      reject(new Error(`summa gave no answer within ${timeout / 1000} seconds`));
    }, timeout);
    child.on("error", reject);
    child.on("close", (status) => {
      clearTimeout(timer);
      if (status === 0) resolve(printed.stdout);
      else reject(new Error(printed.stderr.trim() || "summa failed; `summa doctor` says why"));
    });
    child.stdout.setEncoding("utf8").on("data", (text) => (printed.stdout += text));
    child.stderr.setEncoding("utf8").on("data", (text) => (printed.stderr += text));
    child.stdin.on("error", () => {}).end(JSON.stringify(input));
  });
}

/**
 * Names the feature that a fold needs and this version of Pi lacks, if there is one.
 * @param {ExtensionContext} ctx
 */
function lacking(ctx) {
  return typeof ctx.sessionManager.buildSessionProjection === "function" ? undefined : "no buildSessionProjection";
}

/**
 * Sends an event to summa and returns the reply, which is empty on any failure. Text fields that are not
 * strings are dropped.
 * @param {ExtensionContext} ctx
 * @param {string} event
 * @param {object} [fields]
 * @returns {Promise<Reply>}
 */
async function tell(ctx, event, fields) {
  if (Date.now() < restUntil) return {};
  try {
    const session = ctx.sessionManager.getSessionId();
    const transcript = ctx.sessionManager.getSessionFile();
    const model = ctx.model && `${ctx.model.provider}/${ctx.model.id}`;
    const input = { event, session, cwd: ctx.cwd, transcript, model, lacks: lacking(ctx), ...fields };
    const reply = { ...JSON.parse((await run(["hook", "pi"], input, HOOK_MS)) || "{}") };
    for (const name of ["replacement", "context", "user_notice", "refusal"]) {
      if (typeof reply[name] !== "string") delete reply[name];
    }
    if (reply.user_notice) ctx.ui.notify(reply.user_notice, reply.takeover ? "info" : "warning");
    return reply;
  } catch {
    return {};
  }
}

/**
 * Reduces content to its text and tool calls, leaving out image data, thinking and signatures.
 * @param {string | ({ type: string } & Record<string, any>)[]} content
 */
function slim(content) {
  if (!Array.isArray(content)) return content;
  return content.map(({ type, text, id, arguments: input }) => ({ type, text, id, input }));
}

/** @param {ExtensionContext} ctx */
function contextReport(ctx) {
  const latest = ctx.sessionManager.getLeafEntry();
  const isWarming = latest?.type === "usage" && latest.kind === "cache_warm";
  return {
    context_tokens: ctx.getContextUsage()?.tokens,
    window_tokens: ctx.model?.contextWindow,
    cache_warmed_ms: isWarming ? Date.parse(latest.timestamp) : undefined,
  };
}

/**
 * The messages without the thinking from before summa's packet, whose signatures cover what the packet replaced.
 * @param {ContextEvent["messages"]} messages
 */
function withoutStaleThinking(messages) {
  const packet = messages.find((it) => it.role === "compactionSummary" && it.summary.startsWith(PACKET));
  if (!packet) return undefined;
  return messages.map((message) => {
    if (message.role !== "assistant" || message.timestamp > packet.timestamp) return message;
    const content = message.content.filter(({ type }) => type !== "thinking");
    // The changed `model` makes Pi treat the message as another model's, so that it also drops the ids and
    // signatures that refer to the thinking.
    return content.length < message.content.length ? { ...message, content, model: "earlier" } : message;
  });
}

/**
 * Asks for a packet to replace the older messages. Nothing comes back if summa declines.
 * @param {ExtensionContext} ctx
 * @param {{ compacting: boolean, instructions?: string }} request
 */
async function takeOver(ctx, request) {
  if (lacking(ctx)) return undefined;
  const entries = ctx.sessionManager.buildSessionProjection().entries.flatMap(({ sourceEntry, messages }) =>
    messages
      .filter(({ role }) => role !== "system")
      .map((/** @type {Record<string, any>} */ { role, content, summary, output, toolCallId }) => {
        return { id: sourceEntry.id, role, toolCallId, content: slim(content ?? summary ?? output) };
      }),
  );
  const { takeover } = await tell(ctx, "takeover", { ...request, ...contextReport(ctx), entries });
  const kept = takeover && entries[takeover.keep_from];
  if (!kept || typeof takeover.packet !== "string") return undefined;
  return { summary: takeover.packet, firstKeptEntryId: kept.id };
}

/**
 * @param {ExtensionContext} ctx
 * @param {Job} job
 * @param {AbortSignal} closing
 */
async function writeSummary(ctx, job, closing) {
  try {
    const named = ctx.modelRegistry.getAvailable().filter(({ provider, id }) => {
      return job.model === `${provider}/${id}` || job.model === id;
    });
    const model = job.model
      ? (named.find((it) => it.provider === ctx.model?.provider) ?? named[0])
      : ctx.model;
    if (!model) return { error: `Pi has no model ${job.model ?? "selected"}` };
    const { content, usage, stopReason, errorMessage } = await ctx.modelRegistry.complete(
      model,
      { systemPrompt: job.system, messages: [{ role: "user", content: job.prompt, timestamp: Date.now() }] },
      { maxTokens: job.max_tokens, signal: AbortSignal.any([closing, AbortSignal.timeout(SUMMARY_MS)]) },
    );
    return {
      text: content.map((block) => (block.type === "text" ? block.text : "")).join(""),
      error: errorMessage,
      cut_off: stopReason !== "stop",
      input_tokens: usage.input + usage.cacheRead + usage.cacheWrite,
      output_tokens: usage.output,
    };
  } catch (error) {
    return { error: String(error) };
  }
}

/**
 * Registers summa's tools, and returns the instructions that explain summa's notes to the model.
 * @param {ExtensionAPI} pi
 */
async function registerTools(pi) {
  const ask = (/** @type {string} */ flag) => run(["tool", flag, "--host", "pi"], {}, HOOK_MS);
  const [list, instructions] = await Promise.all([ask("--list"), ask("--instructions")]);
  for (const { name, description, parameters } of JSON.parse(list)) {
    pi.registerTool({
      name,
      label: name,
      description,
      parameters,
      async execute(_id, input, signal, _onUpdate, ctx) {
        const caller = ["--host", "pi", "--session", ctx.sessionManager.getSessionId(), "--cwd", ctx.cwd];
        const text = await run(["tool", name, ...caller], input, TOOL_MS, signal);
        return { content: [{ type: "text", text }], details: {} };
      },
    });
  }
  return instructions.trim();
}

/** @param {ExtensionAPI} pi */
function registerPrivateCommand(pi) {
  pi.registerCommand("summa-private", {
    description: "Store nothing more of this conversation; --off ends that",
    async handler(typed, ctx) {
      const flags = typed.split(/\s+/).filter(Boolean);
      await run(["private", ctx.sessionManager.getSessionId(), "--host", "pi", ...flags], {}, TOOL_MS).then(
        (answer) => ctx.ui.notify(answer.trim(), "info"),
        (error) => ctx.ui.notify(error.message, "error"),
      );
    },
  });
}

/** @param {string} content */
const note = (content) => ({ customType: "summa", content, display: false });

/** @param {ExtensionAPI} pi */
export default async function (pi) {
  const instructions = await registerTools(pi).catch(() => undefined);
  if (instructions === undefined) {
    // Without its tools the agent could not read what a preview leaves out.
    const notice = `summa is off: ${INSTALLATION.program} is missing or broken. Run \`summa setup\`, then /reload.`;
    pi.on("session_start", (_event, ctx) => ctx.ui.notify(notice, "warning"));
    return;
  }
  registerPrivateCommand(pi);

  /** @type {string | undefined} What summa said at the session's start, for the next prompt. */
  let opening;
  /** The fold or takeover is on. */
  let compacts = false;
  /** The compaction under way is summa's own, so Pi must not pay for a summary if it is declined. */
  let isOwnCompaction = false;
  let isMidTurn = false;
  let isWriting = false;
  let closing = new AbortController();

  /** @param {ExtensionContext} ctx */
  async function writeSummaries(ctx) {
    // Without a UI, Pi is about to exit, so summa's background worker writes the summaries instead.
    if (isWriting || !ctx.hasUI) return;
    isWriting = true;
    const { signal } = closing;
    let { job } = await tell(ctx, "summary_wanted");
    while (job) {
      const answer = await writeSummary(ctx, job, signal);
      if (signal.aborted) break;
      ({ job } = await tell(ctx, "summary_written", { batch_id: job.batch_id, ...answer }));
    }
    isWriting = false;
  }

  pi.on("session_start", async (_event, ctx) => {
    closing = new AbortController();
    // `pi --continue` reports a plain start, so a resume is recognised by its earlier messages.
    const hasHistory = ctx.sessionManager.getBranch().some(({ type }) => type === "message");
    const reply = await tell(ctx, "start", { reason: hasHistory ? "resume" : "new" });
    opening = reply.context;
    compacts = Boolean(reply.folds || reply.takeover_threshold);
  });

  // The cache may have expired while Pi waited for this prompt, and then a fold costs nothing.
  pi.on("input", async (_event, ctx) => {
    if (!compacts || !ctx.isIdle() || !(await tell(ctx, "sync", contextReport(ctx))).compaction_due) return;
    isOwnCompaction = true;
    await new Promise((done) => ctx.compact({ onComplete: done, onError: done }));
    isOwnCompaction = false;
  });

  pi.on("context", ({ messages }, ctx) => {
    // DeepSeek's models refuse a request that lacks the thinking of earlier calls.
    const changed = !/deepseek/i.test(ctx.model?.id ?? "") && withoutStaleThinking(messages);
    return changed ? { messages: changed } : undefined;
  });

  pi.on("before_agent_start", async (event, ctx) => {
    event.systemPromptOptions.sections.summa = instructions;
    const reply = await tell(ctx, "prompt");
    const content = [opening, reply.context].filter(Boolean).join("\n\n");
    opening = undefined;
    compacts = Boolean(reply.folds || reply.takeover_threshold);
    return content ? { message: note(content) } : undefined;
  });

  pi.on("tool_call", async ({ toolName, input }, ctx) => {
    if (toolName !== "write" || !("path" in input)) return undefined;
    const { refusal } = await tell(ctx, "before_write", { path: input.path });
    return refusal ? { block: true, reason: refusal } : undefined;
  });

  pi.on("tool_result", async (event, ctx) => {
    // A script consumes this result, and would break on a preview.
    if (event.parentToolCallId) return undefined;
    const { toolName, toolCallId, input, isError, content } = event;
    const { details, structuredContent } = /** @type {Record<string, any>} */ (event);
    const reply = await tell(ctx, "tool_result", {
      ...{ toolName, toolCallId, input, isError, content: slim(content) },
      fullOutputPath: details?.fullOutputPath,
      truncated: details?.truncation?.truncated,
      exitCode: structuredContent?.exit_code,
    });
    if (!reply.replacement && !reply.strip_images && !reply.context) return undefined;
    const text = (/** @type {string} */ text) => /** @type {const} */ ({ type: "text", text });
    let blocks = content;
    if (reply.replacement)
      blocks = [text(reply.replacement), ...blocks.filter(({ type }) => type !== "text")];
    if (reply.strip_images)
      blocks = blocks.map((it) => (it.type === "image" ? text("[image left out by summa]") : it));
    return { content: reply.context ? [...blocks, text(reply.context)] : blocks };
  });

  // Pi's "turn" is one model response with its tool results.
  pi.on("turn_end", async (event, ctx) => {
    isMidTurn = event.toolResults.length > 0;
    if (event.outcome !== "completed") return undefined;
    /** @type {SessionBoundaryDraft[]} */
    const added = [];
    const reply = isMidTurn || compacts ? await tell(ctx, isMidTurn ? "step" : "sync", contextReport(ctx)) : {};
    const compaction = reply.compaction_due && (await takeOver(ctx, { compacting: false }));
    if (compaction) added.push({ type: "compaction", ...compaction });
    if (reply.context) added.push({ type: "custom_message", ...note(reply.context) });
    if (reply.summaries_due) void writeSummaries(ctx);
    return added.length ? { entries: [...event.entries, ...added] } : undefined;
  });

  pi.on("agent_settled", async (_event, ctx) => {
    isMidTurn = false;
    if ((await tell(ctx, "turn_end")).summaries_due) void writeSummaries(ctx);
  });

  pi.on("session_before_compact", async ({ preparation, customInstructions }, ctx) => {
    const compaction = await takeOver(ctx, { compacting: !isOwnCompaction, instructions: customInstructions });
    if (!compaction) return isOwnCompaction ? { cancel: true } : undefined;
    return { compaction: { ...compaction, tokensBefore: preparation.tokensBefore } };
  });

  pi.on("session_compact", async ({ compactionEntry, willRetry }, ctx) => {
    // summa's own packet has the state already.
    if (compactionEntry.summary.startsWith(PACKET)) return;
    // After the final answer, a message would start another model call.
    if (!isMidTurn && !willRetry) return void (await tell(ctx, "compacted"));
    const { context } = await tell(ctx, "start", { reason: "compact" });
    if (context) pi.sendMessage(note(context));
  });

  pi.on("session_shutdown", async (_event, ctx) => {
    closing.abort();
    await tell(ctx, "end");
  });
}
