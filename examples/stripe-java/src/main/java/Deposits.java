import static java.nio.charset.StandardCharsets.UTF_8;
import static java.nio.file.StandardCopyOption.ATOMIC_MOVE;
import static java.nio.file.StandardOpenOption.CREATE;
import static java.nio.file.StandardOpenOption.SYNC;
import static java.nio.file.StandardOpenOption.TRUNCATE_EXISTING;

import com.google.gson.Gson;
import com.google.gson.JsonParseException;
import com.stripe.StripeClient;
import com.stripe.exception.CardException;
import com.stripe.exception.StripeException;
import com.stripe.net.RequestOptions;
import com.stripe.param.PaymentIntentCreateParams;
import com.sun.net.httpserver.HttpExchange;
import com.sun.net.httpserver.HttpServer;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Executors;
import java.util.regex.Pattern;

/** Deposits through Stripe's Java SDK. A caller's retry repeats the call under the same key, while that is fresh. */
public class Deposits {
  enum State { UNKNOWN, PAID, UNPAID, DECLINED }

  record Order(long amount, String currency) {}

  record Deposit(Order order, State state, int reruns, long keyMadeAt) {
    Deposit in(State next) {
      return new Deposit(order, next, reruns, keyMadeAt);
    }
  }

  record Reply(int status, Map<String, ?> body) {
    static Reply error(int status, String code) {
      return new Reply(status, Map.of("error", code));
    }
  }

  static final Map<String, String> ENV = System.getenv();
  static final Path DATA_DIR = Path.of(ENV.get("DATA_DIR"));
  static final double KEY_WINDOW_MILLIS = Double.parseDouble(ENV.get("STRIPE_WINDOW")) * 1000;
  static final StripeClient STRIPE = StripeClient.builder()
      .setApiKey(ENV.get("STRIPE_KEY"))
      .setApiBase("https://" + ENV.getOrDefault("STRIPE_HOST", "api.stripe.com"))
      .build();
  static final Pattern ROUTE = Pattern.compile("GET /deposits/([\\w-]{1,64})|POST /deposits/([\\w-]{1,64})/(\\w+)");
  static final Map<String, Object> LOCKS = new ConcurrentHashMap<>();
  static final Gson JSON = new Gson();

  static Deposit load(String id) throws IOException {
    Path file = DATA_DIR.resolve(id + ".json");
    return Files.exists(file) ? JSON.fromJson(Files.readString(file), Deposit.class) : null;
  }

  /** A crash leaves the old file or the new one, never half of either. */
  static void save(String id, Deposit deposit) throws IOException {
    Path next = Files.writeString(DATA_DIR.resolve(id + ".new"), JSON.toJson(deposit), CREATE, TRUNCATE_EXISTING, SYNC);
    Files.move(next, DATA_DIR.resolve(id + ".json"), ATOMIC_MOVE);
    try (var folder = FileChannel.open(DATA_DIR)) {
      folder.force(true);
    }
  }

  static void charge(String id, Deposit deposit) throws IOException {
    save(id, deposit.in(State.UNKNOWN)); // on disk before the request leaves
    var params = PaymentIntentCreateParams.builder()
        .setAmount(deposit.order.amount)
        .setCurrency(deposit.order.currency)
        .setPaymentMethod("pm_card_visa")
        .setConfirm(true)
        .build();
    var options = RequestOptions.builder().setIdempotencyKey("deposit-" + id + "-" + deposit.reruns).build();
    try {
      if (STRIPE.v1().paymentIntents().create(params, options).getStatus().equals("succeeded")) {
        save(id, deposit.in(State.PAID));
      }
    } catch (CardException _) {
      save(id, deposit.in(State.DECLINED));
    } catch (StripeException error) { // no other error says what an earlier attempt did
      System.err.println(id + " stays unknown: " + error);
    }
  }

  static Reply pay(String id, Order order) throws IOException {
    if (order == null || order.amount <= 0 || order.currency == null) return Reply.error(400, "bad_request");
    Deposit deposit = load(id);
    long now = System.currentTimeMillis();
    if (deposit != null && !deposit.order.equals(order)) return Reply.error(422, "id_taken");
    if (deposit == null || deposit.state == State.UNPAID) {
      charge(id, new Deposit(order, State.UNKNOWN, deposit == null ? 0 : deposit.reruns, now));
    } else if (deposit.state == State.UNKNOWN) {
      if (now - deposit.keyMadeAt > KEY_WINDOW_MILLIS / 2) return Reply.error(409, "too_old_to_repeat");
      charge(id, deposit);
    }
    return show(id);
  }

  static Reply decide(String id, State verdict) throws IOException {
    Deposit deposit = load(id);
    if (deposit != null && deposit.state == State.UNKNOWN) save(id, deposit.in(verdict));
    return show(id);
  }

  static Reply rerun(String id) throws IOException {
    Deposit deposit = load(id);
    if (deposit != null && deposit.reruns == 0 && (deposit.state == State.UNKNOWN || deposit.state == State.PAID)) {
      charge(id, new Deposit(deposit.order, State.UNKNOWN, 1, System.currentTimeMillis()));
    }
    return show(id);
  }

  static Reply show(String id) throws IOException {
    Deposit deposit = load(id);
    return deposit == null ? Reply.error(404, "not_found") : new Reply(200, Map.of("state", deposit.state));
  }

  static Reply route(HttpExchange exchange) throws IOException {
    var route = ROUTE.matcher(exchange.getRequestMethod() + " " + exchange.getRequestURI().getPath());
    if (!route.matches()) return Reply.error(404, "not_found");
    if (route.group(1) != null) return show(route.group(1));
    String id = route.group(2);
    Order order;
    try {
      order = JSON.fromJson(new String(exchange.getRequestBody().readAllBytes(), UTF_8), Order.class);
    } catch (JsonParseException _) {
      return Reply.error(400, "bad_request");
    }
    // Held across the call to Stripe, so a repeat or a verdict waits for its outcome.
    synchronized (LOCKS.computeIfAbsent(id, _ -> new Object())) {
      return switch (route.group(3)) {
        case "pay" -> pay(id, order);
        case "paid" -> decide(id, State.PAID);
        case "unpaid" -> decide(id, State.UNPAID);
        case "rerun" -> rerun(id);
        default -> Reply.error(404, "not_found");
      };
    }
  }

  static void main() throws IOException {
    var server = HttpServer.create(new InetSocketAddress("127.0.0.1", Integer.parseInt(ENV.get("PORT"))), 128);
    server.setExecutor(Executors.newVirtualThreadPerTaskExecutor());
    server.createContext("/", exchange -> {
      try (exchange) {
        Reply reply = route(exchange);
        byte[] body = JSON.toJson(reply.body).getBytes(UTF_8);
        exchange.getResponseHeaders().set("Content-Type", "application/json");
        exchange.sendResponseHeaders(reply.status, body.length);
        exchange.getResponseBody().write(body);
      }
    });
    server.start();
  }
}
