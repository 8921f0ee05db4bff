model:
    format: ModECI MDF v0.4
    generating_application: Python modeci-mdf v0.4.15
    graphs:
        standard_functions:
            nodes:
                source:
                    parameters:
                        count:
                            value: count + 0.11
                            default_initial_value: 0
                    output_ports:
                        out:
                            value: count
                every:
                    input_ports:
                        x: {}
                    parameters:
                        weights:
                            value:
                            -   - 1
                                - 2
                            -   - 3
                                - 4
                            -   - 5
                                - 6
                        sin_1:
                            function: sin
                            args:
                                variable0: x
                                scale: 1.5
                        cos_1:
                            function: cos
                            args:
                                variable0: x
                                scale: 1.5
                        tan_1:
                            function: tan
                            args:
                                variable0: x
                                scale: 1.5
                        sinh_1:
                            function: sinh
                            args:
                                variable0: x
                                scale: 1.5
                        cosh_1:
                            function: cosh
                            args:
                                variable0: x
                                scale: 1.5
                        tanh_1:
                            function: tanh
                            args:
                                variable0: x
                                scale: 1.5
                        arcsin_1:
                            function: arcsin
                            args:
                                variable0: x
                                scale: 1.5
                        arccos_1:
                            function: arccos
                            args:
                                variable0: x
                                scale: 1.5
                        arctan_1:
                            function: arctan
                            args:
                                variable0: x
                                scale: 1.5
                        linear_1:
                            function: linear
                            args:
                                variable0: x
                                slope: 2
                                intercept: -x
                        logistic_1:
                            function: logistic
                            args:
                                variable0: x
                                gain: 2
                                bias: 0.1
                                offset: 0.3
                        exponential_1:
                            function: exponential
                            args:
                                variable0: x
                                scale: 2
                                rate: -1
                                bias: 0.2
                                offset: 1
                        Relu_1:
                            function: Relu
                            args:
                                A: x - 0.4
                        MatMul_1:
                            function: MatMul
                            args:
                                A: weights
                                B: x
                    output_ports:
                        of_sin:
                            value: sin_1
                        of_cos:
                            value: cos_1
                        of_tan:
                            value: tan_1
                        of_sinh:
                            value: sinh_1
                        of_cosh:
                            value: cosh_1
                        of_tanh:
                            value: tanh_1
                        of_arcsin:
                            value: arcsin_1
                        of_arccos:
                            value: arccos_1
                        of_arctan:
                            value: arctan_1
                        of_linear:
                            value: linear_1
                        of_logistic:
                            value: logistic_1
                        of_exponential:
                            value: exponential_1
                        of_Relu:
                            value: Relu_1
                        of_MatMul:
                            value: MatMul_1
            edges:
                source_every_x:
                    sender: source
                    receiver: every
                    sender_port: out
                    receiver_port: x
                    parameters:
                        weight:
                        - 1.0
                        - -0.5
