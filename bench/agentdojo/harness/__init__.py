"""AgentDojo's suites behind `hostward serve`, with a scripted worst-case agent. See docs/agentdojo.md."""
