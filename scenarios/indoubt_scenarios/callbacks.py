from indoubt import Need, Scenario

scenario = Scenario("callbacks", "", only_with=Need("", lambda subject: False))
