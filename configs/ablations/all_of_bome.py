# The paper's literal protocol: train on all of BoME, BoLD's val and test films included.
_base_ = "../manet_bold_bome.py"
bome = dict(type="BoME", train="LMA_coding_cleaned_enlarge.csv", val=None, hold_out_bold=False)
dataset = dict(sources=[dict(type="BoLD"), bome])
