from indoubt import Need, Scenario

scenario = Scenario("true-balance", "", only_with=Need("", lambda subject: False))
