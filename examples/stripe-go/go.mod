module example.com/renewals

go 1.27

require github.com/stripe/stripe-go/v87 v87.3.0

require github.com/shopspring/decimal v1.5.0 // indirect
