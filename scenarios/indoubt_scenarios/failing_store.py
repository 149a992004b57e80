from indoubt import Need, Scenario

scenario = Scenario("failing-store", "", only_with=Need("", lambda subject: False))
