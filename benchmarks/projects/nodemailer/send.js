// Sends one email over SMTP.
import nodemailer from "nodemailer";

const [host, port] = process.argv.slice(2);
const transport = nodemailer.createTransport({ host, port: Number(port), pool: process.env.SETUP === "pooled" });
try {
  await transport.sendMail({ from: "shop@example.com", to: "ann@example.com", subject: "Receipt", text: "Thank you." });
} finally {
  transport.close();
}
