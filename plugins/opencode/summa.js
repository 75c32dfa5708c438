// summa's plugin for OpenCode 2. `summa connect opencode` writes this file, and `summa disconnect opencode` removes it.
//
// It only translates: every decision is the binary's. Whenever the binary fails, OpenCode goes on without it.
import { spawn } from "node:child_process";
import { readFile } from "node:fs/promises";

/**
 * @typedef {Record<string, any>} Host OpenCode's plugin context, or one of its events.
 * @typedef {{ id?: string, role: string, content: Host[] }} Message
 * @typedef {{ id: string, providerID: string }} Model
 * @typedef {{ batch_id: string, system: string, prompt: string, model?: string }} Job
 * @typedef {{ packet: string, keptID: string, earlier: Set<string | undefined> }} Fold
 * @typedef {object} Reply
 * @property {string} [replacement]
 * @property {boolean} [strip_images]
 * @property {string} [context]
 * @property {string} [user_notice]
 * @property {string} [refusal]
 * @property {{ packet: string, keep_from: number }} [takeover]
 * @property {boolean} [compaction_due]
 * @property {boolean} [summaries_due]
 * @property {Job} [job]
 * @typedef {object} Session
 * @property {string} id
 * @property {{ after?: string, text: string }[]} notes What summa told the model, and after which message.
 * @property {Model} [model]
 * @property {Fold} [fold] It applies to each request until OpenCode has stored it as a compaction.
 * @property {boolean} [isMidTurn]
 * @property {boolean} [wasCompacted] OpenCode has written a summary of its own since the last request.
 * @property {boolean} [isWriting]
 */

const INSTALLATION = { program: "summa", data_folder: "" };
const HOOK_MS = 6_000;
const TOOL_MS = 120_000;
const SUMMARY_MS = 170_000;
/** After a hang, hooks rest for this long, so that a turn does not wait at every step. */
const REST_MS = 60_000;
/** Far above any real answer. Endless output would otherwise exhaust the memory of OpenCode's service. */
const MOST_PRINTED_CHARS = 16_000_000;
/** OpenCode's service runs for weeks, so only this many sessions are remembered. An older one is treated as resumed. */
const MOST_SESSIONS = 64;

let restUntil = 0;

/**
 * Resolves to what the binary printed, and rejects with its complaint.
 * @param {string[]} args
 * @param {unknown} input
 * @param {number} timeout
 * @returns {Promise<string>}
 */
function run(args, input, timeout) {
  return new Promise((resolve, reject) => {
    const { program, data_folder } = INSTALLATION;
    const env = data_folder ? { ...process.env, SUMMA_DIR: data_folder } : process.env;
    const child = spawn(program, args, { env, windowsHide: true });
    const printed = { stdout: "", stderr: "" };
    const timer = setTimeout(() => {
      restUntil = Date.now() + REST_MS;
      abandon(`summa gave no answer within ${timeout / 1000} seconds`);
    }, timeout);
    const abandon = (/** @type {string} */ why) => {
      child.kill("SIGKILL");
      // A process that the binary started may hold the pipes open and go on printing.
      child.stdout?.destroy();
      child.stderr?.destroy();
      end(new Error(why));
    };
    const end = (/** @type {Error | undefined} */ error) => {
      clearTimeout(timer);
      if (error) reject(error);
      else resolve(printed.stdout);
    };
    child.on("error", end).on("close", (status) => {
      end(status === 0 ? undefined : new Error(printed.stderr.trim() || "summa failed; `summa doctor` says why"));
    });
    for (const name of /** @type {const} */ (["stdout", "stderr"])) {
      child[name].setEncoding("utf8").on("data", (text) => {
        printed[name] += text;
        if (printed[name].length > MOST_PRINTED_CHARS) abandon("summa printed far more than any answer holds");
      });
    }
    child.stdin.on("error", () => {}).end(JSON.stringify(input));
  });
}

/**
 * Never throws. A field of the wrong type is left out of the reply.
 * @param {Host} ctx
 * @param {Session} session
 * @param {string} event
 * @param {object} [fields]
 * @returns {Promise<Reply>}
 */
async function tell(ctx, { id, model }, event, fields) {
  if (Date.now() < restUntil) return {};
  try {
    const place = { session: id, cwd: ctx.location.directory, channel: ctx.app.channel };
    const input = { event, ...place, model: model && nameOf(model), ...fields };
    const reply = { ...JSON.parse((await run(["hook", "opencode"], input, HOOK_MS)) || "{}") };
    for (const name of ["replacement", "context", "user_notice", "refusal"]) {
      if (typeof reply[name] !== "string") delete reply[name];
    }
    if (reply.user_notice) console.warn(reply.user_notice);
    return reply;
  } catch {
    return {};
  }
}

const nameOf = (/** @type {Model} */ { providerID, id }) => `${providerID}/${id}`;
const textPart = (/** @type {string} */ text) => ({ type: "text", text });
const userMessage = (/** @type {string} */ text) => ({ role: "user", content: [textPart(text)] });
const textsOf = (/** @type {Host[]} */ parts) => parts.flatMap(({ type, text }) => (type === "text" ? [text] : []));
const isImage = (/** @type {Host} */ { type, mime }) => type === "file" && mime?.startsWith("image/");

/** @type {(ctx: Host) => Promise<(Model & Host)[]>} */
const models = async (ctx) => (await ctx.model.list()).data;

/**
 * What summa needs to estimate a message's tokens: its text and the number of its images, without thinking.
 * @param {Message} message
 */
function slim({ id, role, content }) {
  const parts = content.map(({ type, id, text, input, result }) => {
    if (type === "reasoning" || type === "media") return { type, text: "", images: Number(type === "media") };
    const blocks = result?.type === "content" ? result.value : undefined;
    const said = blocks ? textsOf(blocks).join("\n") : (text ?? input ?? result?.value ?? "");
    const images = blocks?.filter(isImage).length ?? 0;
    return { type, id, text: typeof said === "string" ? said : JSON.stringify(said), images };
  });
  return { id, role, parts };
}

/**
 * Asks for a packet to replace the older messages. Nothing comes back if summa declines.
 * @param {Host} ctx
 * @param {Session} session
 * @param {Message[]} messages
 * @param {object} fields
 * @returns {Promise<Fold | undefined>}
 */
async function takeOver(ctx, session, messages, fields) {
  const { takeover } = await tell(ctx, session, "takeover", { ...fields, messages: messages.map(slim) });
  const keptID = takeover && messages[takeover.keep_from]?.id;
  if (!keptID || typeof takeover.packet !== "string") return undefined;
  return { packet: takeover.packet, keptID, earlier: new Set(messages.map(({ id }) => id)) };
}

/**
 * The packet and the messages that stay, or nothing if a revert has deleted the first of those.
 * Thinking from before the fold is removed: providers sign it together with the messages that the packet replaced.
 * @param {Message[]} messages
 * @param {Session} session
 * @returns {Message[] | undefined}
 */
function folded(messages, { fold, model }) {
  const from = fold ? messages.findIndex(({ id }) => id === fold.keptID) : -1;
  if (!fold || from < 0) return undefined;
  // DeepSeek's models refuse a request that lacks the thinking of earlier calls.
  const keepsThinking = /deepseek/i.test(model?.id ?? "");
  const kept = messages.slice(from).flatMap((message) => {
    const rest = message.content.filter(({ type }) => type !== "reasoning");
    if (keepsThinking || !fold.earlier.has(message.id) || rest.length === message.content.length) return [message];
    // The provider's own ids would refer to the thinking.
    const content = rest.map((part) => (part.providerExecuted ? part : { ...part, providerMetadata: undefined }));
    return content.length ? [{ ...message, content }] : [];
  });
  return [userMessage(fold.packet), ...kept];
}

/**
 * Puts each note where the model first saw it, so that the prompt cache holds. Notes are added to each request,
 * because storing one as a message would start another model call.
 * @param {Message[]} messages
 * @param {Session} session
 */
function withNotes(messages, session) {
  session.notes = session.notes.filter(({ after }) => messages.some(({ id }) => id === after));
  const all = [...messages];
  for (const { after, text } of session.notes.toReversed()) {
    let at = all.findLastIndex(({ id }) => id === after) + 1;
    while (all[at]?.role === "tool") at += 1;
    all.splice(at, 0, userMessage(text));
  }
  return all;
}

/**
 * @param {Host} ctx
 * @param {Job} job
 * @param {Model} [usual]
 */
async function writeSummary(ctx, job, usual) {
  let timer;
  try {
    const named = (await models(ctx)).filter((it) => job.model === nameOf(it) || job.model === it.id);
    const model = job.model ? (named.find((it) => it.providerID === usual?.providerID) ?? named[0]) : usual;
    if (job.model && !model) return { error: `OpenCode has no model ${job.model}` };
    const prompt = `${job.system}\n\n${job.prompt}`;
    const request = { prompt, model: model && { providerID: model.providerID, id: model.id } };
    const late = new Promise((_, reject) => (timer = setTimeout(reject, SUMMARY_MS, "the model took too long")));
    return { text: (await Promise.race([ctx.experimental.generate.text(request), late])).text };
  } catch (error) {
    return { error: String(/** @type {Host} */ (error)?.message || error) };
  } finally {
    clearTimeout(timer);
  }
}

/**
 * Registers summa's tools, and returns the text that explains summa's notes to the model.
 * @param {Host} ctx
 */
async function registerTools(ctx) {
  const ask = (/** @type {string} */ flag) => run(["tool", flag, "--host", "opencode"], {}, HOOK_MS);
  const [list, instructions] = await Promise.all([ask("--list"), ask("--instructions")]);
  const tools = JSON.parse(list).map((/** @type {Host} */ { name, description, parameters }) => ({
    name,
    description,
    input: parameters,
    options: { codemode: false },
    async execute(/** @type {unknown} */ input, /** @type {Host} */ { sessionID }) {
      const caller = ["--host", "opencode", "--session", sessionID, "--cwd", ctx.location.directory];
      // summa pages its answers, so OpenCode need not cut them.
      return { content: await run(["tool", name, ...caller], input, TOOL_MS), metadata: { truncated: false } };
    },
  }));
  await ctx.tool.transform((/** @type {Host} */ editor) => tools.forEach((/** @type {Host} */ it) => editor.add(it)));
  return instructions.trim();
}

/** @param {Host} ctx */
async function connect(ctx) {
  // If this fails nothing else is registered, since the agent could not read what a preview leaves out.
  const instructions = await registerTools(ctx);
  /** @type {Map<string, Session>} */
  const sessions = new Map();
  /** The call ids of the `execute` scripts that are running. */
  const scripts = new Set();
  let isClosing = false;

  /** @param {string} id */
  function sessionOf(id) {
    const session = sessions.get(id) ?? { id, notes: [] };
    sessions.delete(id);
    sessions.set(id, session);
    if (sessions.size > MOST_SESSIONS) sessions.delete([...sessions.keys()][0]);
    return session;
  }

  /**
   * Catches a handler's errors, since one that reached OpenCode would replace a tool's result, or end the turn.
   * @param {(event: Host, session: Session) => Promise<unknown>} handle
   */
  const guarded = (handle) => async (/** @type {Host} */ event) => {
    await handle(event, sessionOf(event.sessionID)).catch((error) => console.warn(`summa: ${error}`));
  };

  /** @param {Model} model */
  const windowOf = async (model) => (await models(ctx)).find((it) => nameOf(it) === nameOf(model))?.limit?.context;

  /** @param {Session} session */
  async function writeSummaries(session) {
    if (session.isWriting) return;
    session.isWriting = true;
    let { job } = await tell(ctx, session, "summary_wanted");
    while (job) {
      const answer = await writeSummary(ctx, job, session.model);
      if (isClosing) break;
      ({ job } = await tell(ctx, session, "summary_written", { batch_id: job.batch_id, ...answer }));
    }
    session.isWriting = false;
  }

  // Until a session's first request, this tells summa of a prompt before OpenCode stores it. If summa was keeping rows
  // out, it stops there, and the prompt is archived.
  const beforePrompt = guarded(async (_event, session) => session.model ?? tell(ctx, session, "sync"));

  const beforeRequest = guarded(async (event, session) => {
    event.system.push(textPart(instructions));
    /** @type {Message[]} */
    let messages = folded(event.messages, session) ?? event.messages;
    if (messages === event.messages) session.fold = undefined;
    const { model: lastModel, isMidTurn, wasCompacted } = session;
    Object.assign(session, { model: event.model, isMidTurn: true, wasCompacted: false });
    /** @type {Host} */
    const report = { window_tokens: (await windowOf(event.model)) || undefined };
    if (lastModel && nameOf(lastModel) !== nameOf(event.model)) {
      // OpenCode replays a stored fold only to the model that it was made for, so the context may have grown.
      report.context_tokens = Math.round(JSON.stringify(messages.map(slim)).length / 4);
      report.cache_expired = true;
    }
    const hasHistory = messages.some(({ role }) => role === "assistant");
    const reason = wasCompacted ? "compact" : hasHistory ? "resume" : "new";
    const opening = !lastModel || wasCompacted ? await tell(ctx, session, "start", { reason }) : {};
    const reply = await tell(ctx, session, isMidTurn ? "step" : "prompt", report);
    const fold = reply.compaction_due && (await takeOver(ctx, session, messages, { ...report, compacting: false }));
    if (fold) {
      session.fold = fold;
      messages = folded(messages, session) ?? messages;
      // OpenCode cannot call a compaction off, so one is asked for only now that its packet is there.
      await ctx.session.compact({ sessionID: session.id });
    }
    const text = [opening.context, reply.context].filter(Boolean).join("\n\n");
    if (text) session.notes.push({ after: messages.findLast(({ id }) => id)?.id, text });
    event.messages = withNotes(messages, session);
    if (reply.summaries_due) void writeSummaries(session);
  });

  const onCompaction = guarded(async (event, session) => {
    // With `compaction.precompute`, OpenCode also asks ahead of time, about only some of the messages.
    const latest = (await ctx.session.context({ sessionID: session.id })).findLast(
      (/** @type {Host} */ { type }) => type === "compaction",
    );
    if (latest?.status !== "running") return;
    if (!folded(event.messages, session)) {
      const fields = { compacting: true, window_tokens: (await windowOf(event.model)) || undefined };
      session.fold = await takeOver(ctx, session, event.messages, fields);
    }
    const { fold } = session;
    const messages = folded(event.messages, { ...session, model: event.model });
    Object.assign(session, { fold: undefined, wasCompacted: !messages });
    // Beside a plain summary, OpenCode would keep the newest messages only as text, with their results cut short.
    if (messages) event.result = { summary: fold?.packet, native: { messages: JSON.parse(JSON.stringify(messages)) } };
  });

  const afterTool = guarded(async ({ tool, id, input, status, result }, session) => {
    if (tool === "execute") scripts.delete(id);
    // A call inside a script has the script's id, and its result goes to the script alone.
    if (scripts.has(id) || status !== "completed") return;
    /** @type {Host[]} */
    let content = typeof result.content === "string" ? [textPart(result.content)] : result.content;
    const { metadata, output } = result;
    /** @type {Host[]} */
    const servers = (await ctx.mcp.list()).data;
    const reply = await tell(ctx, session, "tool_result", {
      ...{ tool, id, input, texts: textsOf(content), has_images: content.some(isImage) },
      file_text: tool === "read" && output?.encoding !== "base64" ? output?.content : undefined,
      exit: tool === "shell" ? metadata?.exit : undefined,
      truncated: metadata?.truncated,
      is_running: metadata?.status === "running",
      is_mcp: servers.some(({ name }) => tool.startsWith(`${name.replace(/[^\w-]/g, "_")}_`)),
    });
    if (!reply.replacement && !reply.strip_images && !reply.context) return;
    if (reply.replacement) content = [textPart(reply.replacement), ...content.filter(({ type }) => type !== "text")];
    if (reply.strip_images) content = content.map((it) => (isImage(it) ? textPart("[image left out by summa]") : it));
    result.content = reply.context ? [...content, textPart(reply.context)] : content;
  });

  const atTurnEnd = guarded(async (_event, session) => {
    session.isMidTurn = false;
    if ((await tell(ctx, session, "turn_end")).summaries_due) void writeSummaries(session);
  });

  const makePrivate = guarded(async ({ prompt }, session) => {
    const flags = prompt.text.split(/\s+/).filter(Boolean);
    const command = ["private", session.id, "--host", "opencode", ...flags];
    const answer = await run(command, {}, TOOL_MS).catch((error) => error.message);
    const text = `[summa] ${answer.trim()}`;
    await ctx.session.synthetic({ sessionID: session.id, text, description: text, resume: false });
  });

  await ctx.session.hook("prompt", beforePrompt);
  await ctx.session.hook("context", beforeRequest);
  await ctx.session.hook("compaction", onCompaction);
  await ctx.session.hook("experimental.idle", atTurnEnd);
  await ctx.tool.hook("execute.after", afterTool);
  await ctx.tool.hook("execute.before", async (/** @type {Host} */ { tool, id, input, sessionID }) => {
    if (tool === "execute") scripts.add(id);
    if (tool !== "write" || typeof input?.path !== "string") return;
    const { refusal } = await tell(ctx, sessionOf(sessionID), "before_write", { path: input.path });
    // This is how a plugin refuses a call. It fails that call alone.
    if (refusal) throw new Error(refusal);
  });
  const description = "Have summa store nothing more of this conversation; --off ends that";
  await ctx.command.transform((/** @type {Host} */ editor) => {
    editor.add({ name: "summa-private", description, execute: makePrivate });
  });

  // A turn that fails or is interrupted ends without the hook above.
  const types = ["session.execution.failed", "session.execution.interrupted"];
  (async () => {
    for await (const { data } of ctx.event.subscribe({ types })) if (sessions.has(data.sessionID)) await atTurnEnd(data);
  })().catch(() => {});

  return async () => {
    isClosing = true;
    await Promise.all([...sessions.values()].map((session) => tell(ctx, session, "end")));
  };
}

/**
 * In the private server that summa's worker starts, the plugin only answers that worker's job.
 * @param {Host} ctx
 * @param {string} file
 */
async function serveWorker(ctx, file) {
  const write = async () => writeSummary(ctx, JSON.parse(await readFile(file, "utf8")));
  await ctx.rpc.register({ id: "summa", methods: { write: { input: {}, output: {} } }, events: {} }, { write });
}

export default {
  id: "summa",
  /** @param {Host} ctx */
  async setup(ctx) {
    try {
      return await (process.env.SUMMA_JOB ? serveWorker(ctx, process.env.SUMMA_JOB) : connect(ctx));
    } catch (error) {
      console.warn(`summa is off (${error}). Run \`summa setup\`, then \`opencode reload\`.`);
      return undefined;
    }
  },
};
