"""Figures from Yang et al., "HGAT: Heterogeneous Graph Attention Networks for Semi-supervised Short
Text Classification", ACM TOIS 39(3), 2021. The sets stand in the order of `paper.SETS`.
"""

from collections.abc import Mapping, Sequence

#: Accuracy, transductive.
TABLE_2 = {
    "SVM+TFIDF": (59.45, 64.7, 39.02, 39.91, 54.29, 53.69),
    "SVM+LDA": (65.16, 62.54, 38.61, 40.4, 54.4, 54.34),
    "SVM+doc2vec": (39.05, 23.21, 16.06, 24.39, 57.34, 54.19),
    "CNN-rand": (32.65, 48.34, 35.25, 28.76, 54.85, 52.58),
    "CNN-pretrain": (67.24, 77.09, 32.92, 57.12, 58.32, 56.34),
    "LSTM-rand": (34.97, 30.74, 23.3, 25.89, 53.13, 54.81),
    "LSTM-pretrain": (65.77, 75.07, 29.05, 53.96, 59.73, 58.2),
    "BERT": (69.45, 81.53, 21.76, 58.17, 53.48, 52.0),
    "BERT+CNN": (69.5, 81.13, 21.77, 59.71, 55.55, 58.98),
    "BERT+LSTM": (67.65, 80.85, 21.46, 60.83, 58.67, 57.27),
    "PTE": (36.0, 63.1, 36.63, 40.32, 54.74, 54.24),
    "TextGCN": (67.61, 77.82, 41.56, 54.28, 59.12, 60.15),
    "GCN-HIN": (70.87, 76.69, 40.25, 56.33, 60.81, 61.59),
    "GAT-HIN": (70.92, 71.56, 39.88, 56.49, 60.24, 60.19),
    "GraphSAGE-GCN": (61.66, 61.67, 28.2, 48.57, 56.72, 58.92),
    "GraphSAGE-pool": (63.83, 65.22, 36.41, 48.47, 58.8, 59.79),
    "GraphSAGE-mean": (64.99, 66.93, 38.64, 50.62, 56.63, 58.65),
    "GraphSAGE-LSTM": (58.08, 55.7, 36.53, 40.23, 55.17, 54.18),
    "HAN-transductive": (62.64, 58.38, 36.97, 42.18, 57.11, 53.75),
    "HGAT-transductive": (72.1, 82.36, 42.68, 61.72, 62.75, 63.21),
}
#: Macro-F1.
TABLE_2_F1 = {
    "HGAT-transductive": (71.61, 74.44, 24.82, 53.81, 62.36, 62.48),
}
#: Accuracy, inductive.
TABLE_3 = {
    "GraphSAGE-GCN": (63.92, 62.94, 29.43, 48.15, 58.64, 57.72),
    "GraphSAGE-pool": (63.75, 65.93, 31.93, 48.34, 58.59, 60.43),
    "GraphSAGE-mean": (63.33, 65.4, 31.24, 50.25, 57.88, 59.33),
    "GraphSAGE-LSTM": (56.19, 63.47, 35.23, 39.89, 55.03, 54.42),
    "GAT-HIN-inductive": (69.55, 70.14, 37.77, 53.21, 58.97, 59.6),
    "HAN-inductive": (61.58, 56.83, 35.12, 40.84, 55.51, 53.27),
    "HGAT-inductive-0": (61.85, 62.82, 39.58, 37.19, 56.26, 52.67),
    "HGAT-inductive-1": (69.03, 79.0, 40.9, 58.2, 59.8, 62.6),
    "HGAT-inductive-2": (70.23, 79.4, 42.08, 57.83, 61.18, 61.69),
}
#: Macro-F1.
TABLE_3_F1 = {
    "HGAT-inductive-2": (68.43, 77.69, 25.71, 46.8, 59.77, 60.01),
}
#: Ohsumed-multi: exact match, then micro and macro precision, recall and F1.
TABLE_4 = {
    "CNN-pretrain": (18.38, 48.13, 44.91, 46.46, 37.54, 31.47, 33.29),
    "LSTM-pretrain": (12.22, 42.28, 49.39, 45.56, 30.13, 27.99, 25.21),
    "BERT": (22.15, 53.83, 45.95, 49.57, 44.21, 32.2, 35.71),
    "TextGCN": (10.09, 28.74, 82.69, 42.65, 21.65, 86.18, 30.6),
    "HAN-transductive": (15.67, 33.91, 39.52, 36.5, 23.73, 30.28, 24.39),
    "HGAT-transductive": (24.34, 54.58, 46.46, 50.19, 49.98, 37.73, 42.41),
    "GraphSAGE-GCN": (19.04, 47.49, 29.29, 36.23, 48.99, 15.88, 19.53),
    "GraphSAGE-pool": (22.13, 49.81, 42.82, 46.04, 47.3, 30.48, 34.58),
    "GraphSAGE-mean": (22.15, 50.32, 41.83, 45.68, 57.2, 28.27, 34.1),
    "GraphSAGE-LSTM": (21.16, 50.72, 39.92, 44.67, 48.92, 28.92, 34.05),
    "HAN-inductive": (16.21, 31.56, 38.97, 34.88, 22.85, 31.79, 24.16),
    "HGAT-inductive": (23.9, 55.25, 46.41, 50.44, 51.93, 38.68, 43.67),
}
#: Accuracy of the variants.
TABLE_5 = {
    "GCN-HIN": (70.87, 76.69, 40.25, 56.33, 60.81, 61.59),
    "GAT-HIN": (70.92, 71.56, 39.88, 56.49, 60.24, 60.19),
    "HGAT w/o ATT": (70.97, 80.42, 41.31, 59.41, 62.13, 62.35),
    "HGAT-Type": (71.54, 81.68, 41.95, 60.78, 62.27, 62.95),
    "HGAT-Node": (71.76, 81.93, 42.17, 61.29, 62.31, 62.45),
    "HGAT w/o Orphan": (71.79, 82.01, 42.23, 61.27, 62.4, 62.03),
    "HGAT": (72.1, 82.36, 42.68, 61.72, 62.75, 63.21),
}


def rows(table: Mapping[str, Sequence[float]], what: str = "") -> list[list[str]]:
    return [
        [f"{name}{what} (published)", *(f"{figure:.1f}" for figure in figures)]
        for name, figures in table.items()
    ]
