// The part of Claude Code's mod interface that mod.js uses.

export interface Message {
  role: "user" | "assistant";
  text: string;
  toolUses: { tool_use_id: string; input: unknown }[];
  toolResults?: { tool_use_id: string; text: string }[];
  handle?: string;
}

export type Completion = { usage?: Record<string, number> } & (
  | { isAnswered: true; text: string }
  | { isAnswered: false; reason: string; status?: number | null; error?: string }
);

export interface Host {
  plugin: { root: string };
  clock: { after(milliseconds: number, work: () => unknown): unknown };
  process: {
    run(command: string[], options: { stdin: string; timeoutMs: number }): Promise<{ stdout: string }>;
  };
  model: {
    complete(request: {
      model: string;
      system: string;
      prompt: string;
      maxTokens: number;
      timeoutMs: number;
    }): Promise<Completion>;
  };
  session: {
    id(): Promise<string>;
    root(): Promise<string>;
    model(): Promise<string>;
    version(): Promise<{ version: string }>;
    usage(): Promise<{ context: { tokens?: number; window: number } }>;
  };
}

interface Events {
  "turn.complete": { agentId?: string };
  "session.append": { agentId?: string };
  "session.compact": { trigger: string; agentId?: string; instructions?: string; messages: Message[] };
}

type Hook<Input> = ($: Host, input: Input, next: (input: Input) => Promise<unknown>) => Promise<unknown>;

export interface On {
  <Name extends keyof Events>(event: Name, hook: Hook<Events[Name]>): void;
  <Name extends keyof Events>(event: Name, matcher: object, hook: Hook<Events[Name]>): void;
}

export interface Job {
  batch_id: string;
  system: string;
  prompt: string;
  model: string | null;
  max_tokens: number;
}

/** What `summa hook claude-code` answers. */
export interface Reply {
  job?: Job;
  takeover?: { packet: string; keep_from: number };
  takeover_threshold?: number;
}
