import numpy as np

from rnnzoo.features.inputs import Inputs
from rnnzoo.features.options import FeatureOptions
from rnnzoo.features.subword_vectors import SubwordVectors


def test_a_words_vector_is_that_of_its_best_known_case(bert):
    feature = SubwordVectors.fit([], FeatureOptions(vectors=str(bert)), [])
    ids = Inputs([feature], [["Alan", "ALAN", "alan"]]).batch(np.arange(1))["subwords"][0]
    assert (ids == ids[0]).all() and len(feature.subwords.ids(["ALAN"])[0]) > ids.shape[1]
