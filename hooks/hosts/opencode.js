// OpenCode's plugin. Version 1 calls `server`, and version 2 calls `setup`.

// What both versions do. `lookUp` gives a session's record, and `announce` shows the person a message.
function conversations(directory, lookUp, announce) {
  const known = new Map();

  async function begin(id) {
    const session = await lookUp(id).catch(() => undefined);
    if (session?.parentID) return { place: { ...(await of(session.parentID)).place, agent_id: id } };
    const place = { session_id: id, cwd: directory };
    const answer = await hook("SessionStart", { ...place, source: "startup", is_unseen: !announce });
    if (answer.announcement) announce(answer.announcement);
    return { place, memory: answer.context };
  }

  function of(id) {
    if (!known.has(id)) known.set(id, begin(id));
    return known.get(id);
  }

  async function call(id, tool_use_id, tool_name, tool_input) {
    return { ...(await of(id)).place, tool_use_id, tool_name, tool_input };
  }

  return {
    of,
    call,
    async fire(event, id, fields) {
      const { place } = await of(id);
      if (!place.agent_id) await hook(event, { ...place, ...fields });
    },
    // A stop waits for the next call, so that the last result is kept.
    async check(fields, stop) {
      const { refusal, stops } = await hook("PreToolUse", fields);
      if (stops) stop().catch(() => {});
      if (refusal) throw new Error(`Blocked by a hook: ${refusal}`);
    },
  };
}

async function server({ client, directory }) {
  const { of, call, fire, check } = conversations(
    directory,
    async (id) => (await client.session.get({ path: { id } })).data,
    (message) => client.tui.showToast({ body: { message, variant: "info", duration: 20_000 } }).catch(() => {}),
  );
  const running = new Set();

  // A tool's error reaches no hook and cannot be added to, so a notice waits for the next request.
  async function failed({ sessionID, callID, tool, state }) {
    const { context } = await afterTool(await call(sessionID, callID, tool, state.input), state.error, true);
    return context;
  }

  return {
    async "chat.message"({ sessionID }, { parts }) {
      if (parts.some((part) => !part.synthetic)) await fire("UserPromptSubmit", sessionID);
    },
    async "experimental.chat.system.transform"({ sessionID }, { system }) {
      if (!sessionID) return;
      const conversation = await of(sessionID);
      system.push(...[conversation.memory, await conversation.notice].filter(Boolean));
      conversation.notice = undefined;
    },
    async "tool.execute.before"({ sessionID, callID, tool }, { args }) {
      await check(await call(sessionID, callID, tool, args), () => client.session.abort({ path: { id: sessionID } }));
      running.add(callID);
    },
    async "tool.execute.after"({ sessionID, callID, tool, args }, result) {
      running.delete(callID);
      const fields = { ...(await call(sessionID, callID, tool, args)), exit_code: result?.metadata?.exit };
      const { context } = await afterTool(fields, result?.output ?? result?.content, false);
      if (context && typeof result?.output === "string") result.output += `\n\n<skillforge>\n${context}\n</skillforge>`;
      else if (context) (await of(sessionID)).notice = context;
    },
    async event({ event: { type, properties } }) {
      const part = properties?.part;
      if (type === "session.idle") await fire("Stop", properties.sessionID);
      else if (type === "session.compacted") await fire("SessionStart", properties.sessionID, { source: "compact" });
      else if (part?.state?.status === "error" && running.delete(part.callID)) {
        (await of(part.sessionID)).notice = failed(part);
      }
    },
  };
}

async function setup({ location, session, tool }) {
  if (!session?.hook || !tool?.hook) return; // version 1 calls this too
  const { of, call, fire, check } = conversations(location.directory, (sessionID) => session.get({ sessionID }));

  await session.hook("prompt", ({ sessionID }) => fire("UserPromptSubmit", sessionID));
  await session.hook("compaction", ({ sessionID }) => fire("SessionStart", sessionID, { source: "compact" }));
  await session.hook("experimental.idle", ({ sessionID }) => fire("Stop", sessionID));
  await session.hook("context", async ({ sessionID, system }) => {
    const { memory } = await of(sessionID);
    if (memory) system.push({ type: "text", text: memory });
  });
  await tool.hook("execute.before", async ({ sessionID, id, tool: name, input }) => {
    await check(await call(sessionID, id, name, input), () => session.interrupt({ sessionID }));
  });
  await tool.hook("execute.after", async ({ sessionID, id, tool: name, input, result, error }) => {
    const fields = { ...(await call(sessionID, id, name, input)), exit_code: result?.metadata?.exit };
    const { context } = await afterTool(fields, error?.message ?? result?.content, Boolean(error));
    if (context) await session.synthetic({ sessionID, text: context }).catch(() => {});
  });
}

export default { id: "skillforge", server, setup };
