export default {
  timeout: 180_000,
  expect: { timeout: 60_000 },
  use: {
    baseURL: process.env.APP,
    launchOptions: {
      executablePath: process.env.CHROMIUM,
      // The browser's own services must not look for their hosts.
      args: ["--disable-gpu", "--disable-quic", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"],
    },
  },
};
