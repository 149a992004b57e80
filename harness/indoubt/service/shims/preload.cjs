// Loaded into every Node process of a service. Node's fetch, https and the SDKs on them ignore proxy variables,
// so their sockets are pointed at the gate, which tells hosts apart by SNI and the Host header.
"use strict";
const net = require("net");

const [gateHost, gatePort] = (process.env.INDOUBT_GATE || "").split(":");
const direct = (process.env.no_proxy || "localhost").split(",");
const connect = net.Socket.prototype.connect;

net.Socket.prototype.connect = function (...args) {
  const given = Array.isArray(args[0]) ? args[0] : args; // net.connect passes its arguments as one array
  const { host, port, path } = Object(given[0]);
  if (gatePort && host && !path && !net.isIP(host) && !direct.includes(host) && [80, 443].includes(Number(port))) {
    // A copy: TLS checks the certificate against the host in the original.
    given[0] = { ...given[0], host: gateHost, port: Number(gatePort) };
  }
  return connect.apply(this, args);
};
