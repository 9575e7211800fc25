"""`fisher`, the default strategy, and `find`. Both are refal's own, and in neither paper.

`numbers`, `vectors` and `words` are the views of a table. Each turns rows into named blocks of features, and
lists its base kernels. `features` joins the views, `weighing` lets the labels weigh them, and `predictor`
applies the blend. `model` and `rule` make up `fisher`; `likeness`, `find` and `recall` make up `find`.
"""
