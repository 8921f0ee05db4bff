model:
    format: ModECI MDF v0.4
    generating_application: Python modeci-mdf v0.4.15
    graphs:
        conditions:
            nodes:
                fast:
                    parameters:
                        count:
                            value: count + 1
                            default_initial_value: 0
                    output_ports:
                        out:
                            value: count
                slow:
                    input_ports:
                        x: {}
                    output_ports:
                        out:
                            value: x
                adder:
                    input_ports:
                        x: {}
                    parameters:
                        total:
                            value: total + x + 1
                    output_ports:
                        out:
                            value: total
            edges:
                fast_slow_x:
                    sender: fast
                    receiver: slow
                    sender_port: out
                    receiver_port: x
                slow_adder_x:
                    sender: slow
                    receiver: adder
                    sender_port: out
                    receiver_port: x
            conditions:
                node_specific:
                    slow:
                        type: EveryNCalls
                        kwargs:
                            dependencies: fast
                            n: 3
                    adder:
                        type: Not
                        kwargs:
                            condition:
                                type: AtEnvironmentStateUpdate
                                kwargs:
                                    n: 2
                termination:
                    environment_state_update:
                        type: Or
                        kwargs:
                            dependencies:
                            -   type: AfterNCalls
                                kwargs:
                                    dependencies: fast
                                    n: 4
                            -   type: And
                                kwargs:
                                    dependencies:
                                    -   type: Threshold
                                        kwargs:
                                            dependency: fast
                                            parameter: count
                                            threshold: 7
                                            comparator: '>='
                                    -   type: AfterNPasses
                                        kwargs:
                                            n: 2
