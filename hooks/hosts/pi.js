// pi's extension.
export default function (pi) {
  let memory;
  const place = (ctx) => ({ session_id: ctx.sessionManager.getSessionId(), cwd: ctx.cwd });
  const call = (event, ctx) => ({
    ...place(ctx),
    tool_name: event.toolName,
    tool_input: event.input,
    tool_use_id: event.toolCallId,
  });

  pi.on("session_start", async (event, ctx) => {
    const answer = await hook("SessionStart", { ...place(ctx), source: event.reason, is_unseen: !ctx.hasUI });
    memory = answer.context;
    if (answer.announcement) ctx.ui.notify(answer.announcement, "info");
  });

  pi.on("session_compact", async (event, ctx) => {
    memory = (await hook("SessionStart", { ...place(ctx), source: "compact" })).context;
  });

  pi.on("input", async (event, ctx) => {
    if (event.source !== "extension") await hook("UserPromptSubmit", place(ctx));
  });

  pi.on("before_agent_start", (event) => {
    if (memory) return { systemPrompt: `${event.systemPrompt}\n\n${memory}` };
  });

  pi.on("tool_call", async (event, ctx) => {
    const { refusal, stops } = await hook("PreToolUse", call(event, ctx));
    if (refusal) return { block: true, reason: refusal, terminate: stops };
  });

  // A stop waits for the next call, since pi logs an abort as the person's own.
  pi.on("tool_result", async (event, ctx) => {
    const { context } = await afterTool(call(event, ctx), event.content, event.isError);
    if (context) pi.sendMessage({ customType: "skillforge", content: context, display: true }, { deliverAs: "steer" });
  });

  pi.on("agent_end", async (event, ctx) => {
    await hook("Stop", place(ctx));
  });
}
