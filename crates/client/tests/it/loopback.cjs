// Preloaded into Node programs whose servers would listen on every interface. The conformance suite
// also looks up a name that is not local.
const dns = require("node:dns");
const net = require("node:net");

const address = "127.0.0.1";
let binding = false;

const listen = net.Server.prototype.listen;
net.Server.prototype.listen = function (port, ...rest) {
  binding = true;
  try {
    return listen.call(this, port, address, ...rest.filter((argument) => typeof argument === "function"));
  } finally {
    binding = false;
  }
};

dns.lookup = (host, ...rest) => {
  const [options, done] = [rest[0], rest.at(-1)];
  const found = options?.all ? [null, [{ address, family: 4 }]] : [null, address, 4];
  // The suite reads a server's port as soon as `listen` returns.
  if (binding) return done(...found);
  if (host === "localhost" || host === address) return process.nextTick(done, ...found);
  process.nextTick(done, Object.assign(new Error(`${host} is not local`), { code: "ENOTFOUND" }));
};
