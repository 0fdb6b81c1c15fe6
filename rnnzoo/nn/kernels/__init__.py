"""The loops over time, as Numba kernels on NumPy arrays, for a CPU.

A recurrent step is too small for a framework: TensorFlow spends longer on scheduling its operations
and on rearranging the weights than on the arithmetic. These kernels read a batch's real steps,
concatenated, and so compute no padding. `rnnzoo.nn.tf.calling` calls them from a graph.
"""
