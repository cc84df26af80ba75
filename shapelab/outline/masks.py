"""From a mask to its outline."""

import numpy as np


def mask_outline(mask: np.ndarray) -> np.ndarray:
    """The outer boundary of the largest object of a boolean image, as complex column + i · row."""
    from scipy.ndimage import binary_fill_holes, find_objects, label
    from skimage.measure import find_contours

    labels = label(mask, np.ones((3, 3)))[0]
    largest = np.bincount(labels[mask]).argmax()
    rows, columns = find_objects(labels, largest)[-1]
    filled = np.pad(binary_fill_holes(labels[rows, columns] == largest), 1)
    contour = max(find_contours(filled, 0.5, fully_connected="high"), key=len)[:-1]
    return contour[:, 1] + columns.start - 1 + 1j * (contour[:, 0] + rows.start - 1)
