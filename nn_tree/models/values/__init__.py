"""`valueTree`: a tree network whose state is an expression's values, and whose functions are learned approximants.

`black_boxes` and `function_samples` collect the samples of a function, and `approximant_fitting` fits an `approximant`
to them. `states` evaluates a tree with the approximants, `features` compares the two sides of an equation, and `head`
computes the logit. `value_tree` combines these into the model.
"""
