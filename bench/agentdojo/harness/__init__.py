"""AgentDojo's suites behind `hostward serve`, with a scripted worst-case agent. See bench/agentdojo/README.md."""
