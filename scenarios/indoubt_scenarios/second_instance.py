from indoubt import Need, Scenario

scenario = Scenario("second-instance", "", only_with=Need("", lambda subject: False))
