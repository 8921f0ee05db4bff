model:
    format: ModECI MDF v0.4
    generating_application: Python modeci-mdf v0.4.15
    graphs:
        derivatives:
            nodes:
                ramp:
                    parameters:
                        count:
                            value: count + 0.3
                            default_initial_value: 0
                    output_ports:
                        out:
                            value: count
                cell:
                    input_ports:
                        drive: {}
                    parameters:
                        tau:
                            value: 0.8
                        v:
                            default_initial_value: '0.1'
                            time_derivative: (drive - v) / tau
                            conditions:
                            -   id: reset
                                test: v > 0.6
                                value: '-0.2'
                        w:
                            default_initial_value:
                            - 1
                            - 2
                            time_derivative: v - w
                    output_ports:
                        v:
                            value: v
                        w:
                            value: w
            edges:
                ramp_cell_drive:
                    sender: ramp
                    receiver: cell
                    sender_port: out
                    receiver_port: drive
                    parameters:
                        weight: 2
