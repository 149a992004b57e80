// Renewals through Stripe's Go SDK. A request is stored and answered at once, and a goroutine repeats the
// charge under one key until Stripe answers or the key is too old to trust.
package main

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"net/http"
	"os"
	"regexp"
	"sync"
	"time"

	"github.com/stripe/stripe-go/v87"
)

var (
	client = stripe.NewClient(os.Getenv("STRIPE_KEY"), stripe.WithBackends(stripe.NewBackendsWithConfig(
		&stripe.BackendConfig{URL: stripe.String("https://" + cmp.Or(os.Getenv("STRIPE_HOST"), "api.stripe.com"))},
	)))
	keyWindow = must(time.ParseDuration(os.Getenv("STRIPE_WINDOW")))
	validID   = regexp.MustCompile(`^[\w-]{1,64}$`)
	locks     sync.Map
)

// lock is held across a call to Stripe, so a verdict never races with an attempt.
func lock(id string) (unlock func()) {
	mutex, _ := locks.LoadOrStore(id, new(sync.Mutex))
	mutex.(*sync.Mutex).Lock()
	return mutex.(*sync.Mutex).Unlock
}

func charge(id string, r renewal) (state string) {
	if time.Since(r.Since) > keyWindow/2 {
		return "unknown" // Stripe may forget the key, so only a person can settle this
	}
	params := &stripe.PaymentIntentCreateParams{
		Amount:        new(r.Amount),
		Currency:      stripe.String(r.Currency),
		PaymentMethod: stripe.String("pm_card_visa"),
		Confirm:       new(true),
	}
	params.SetIdempotencyKey(fmt.Sprintf("renewal-%s-%d", id, r.Reruns))
	intent, err := client.V1PaymentIntents.Create(context.Background(), params)
	var refusal *stripe.Error
	switch {
	case err == nil && intent.Status == stripe.PaymentIntentStatusSucceeded:
		return "paid"
	case err == nil:
		return "unknown"
	case errors.As(err, &refusal) && refusal.Type == stripe.ErrorTypeCard:
		return "declined"
	}
	return "pending" // no other error says what an earlier attempt did
}

func collect(id string) {
	for ; ; time.Sleep(200 * time.Millisecond) {
		unlock := lock(id)
		r, _ := load(id)
		if r.State == "pending" {
			if r.State = charge(id, r); r.State != "pending" {
				save(id, r)
			}
		}
		unlock()
		if r.State != "pending" {
			return
		}
	}
}

func enqueue(id string, r renewal) {
	r.State, r.Since = "pending", time.Now()
	save(id, r)
	go collect(id)
}

func submit(w http.ResponseWriter, request *http.Request) {
	id := request.PathValue("id")
	var asked order
	if json.NewDecoder(request.Body).Decode(&asked) != nil || asked.Amount <= 0 || !validID.MatchString(id) {
		http.Error(w, "bad request", http.StatusBadRequest)
		return
	}
	defer lock(id)()
	r, found := load(id)
	if found && r.order != asked {
		http.Error(w, "the id belongs to another renewal", http.StatusUnprocessableEntity)
		return
	}
	if !found || r.State == "unpaid" {
		enqueue(id, renewal{order: asked, Reruns: r.Reruns})
	}
	show(w, request)
}

func decide(w http.ResponseWriter, request *http.Request) {
	id, verdict := request.PathValue("id"), request.PathValue("verdict")
	if verdict != "paid" && verdict != "unpaid" && verdict != "charge-again" || !validID.MatchString(id) {
		http.Error(w, "bad request", http.StatusBadRequest)
		return
	}
	defer lock(id)()
	r, _ := load(id)
	open := r.State == "pending" || r.State == "unknown"
	if verdict != "charge-again" && open {
		r.State = verdict
		save(id, r)
	} else if verdict == "charge-again" && r.Reruns == 0 && (open || r.State == "paid") {
		r.Reruns++
		enqueue(id, r)
	}
	show(w, request)
}

func show(w http.ResponseWriter, request *http.Request) {
	if id := request.PathValue("id"); validID.MatchString(id) {
		if r, found := load(id); found {
			w.Header().Set("Content-Type", "application/json")
			json.NewEncoder(w).Encode(map[string]string{"state": r.State})
			return
		}
	}
	http.NotFound(w, request)
}

func main() {
	for _, id := range storedIDs() {
		go collect(id)
	}
	http.HandleFunc("PUT /renewals/{id}", submit)
	http.HandleFunc("GET /renewals/{id}", show)
	http.HandleFunc("POST /renewals/{id}/{verdict}", decide)
	log.Fatal(http.ListenAndServe("127.0.0.1:"+os.Getenv("PORT"), nil))
}
